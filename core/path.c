#include "core/path.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Path path_printf(const char *format, ...) {
    Path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

Path path_folder(const char *path) {
    int length = (int)(basename(path) - path);
    return length == 0 ? path_printf(".") : path_printf("%.*s", length > 1 ? length - 1 : 1, path);
}

const char *path_canonical(const char *path, Arena *arena, Error *error) {
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return arena_printf(arena, error, "%s", resolved);
    if (!realpath(path_folder(path).text, resolved))
        return arena_printf(arena, error, "%s", path);
    return arena_printf(arena, error, "%s/%s", resolved[1] ? resolved : "", basename(path));
}
