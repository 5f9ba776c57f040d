#include "core/path.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *path_canonical(const char *path, Arena *arena, Error *error) {
    char resolved[PATH_MAX], folder[PATH_MAX];
    if (realpath(path, resolved))
        return arena_printf(arena, error, "%s", resolved);
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    if (!realpath(folder, resolved))
        return arena_printf(arena, error, "%s", path);
    return arena_printf(arena, error, "%s/%s", resolved[1] ? resolved : "", name);
}
