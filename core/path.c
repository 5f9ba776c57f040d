#include "core/path.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

Path path_trimmed(const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return path_printf("%.*s", (int)length, path);
}

const char *path_next_part(const char *path) {
    path += strcspn(path, "/");
    return path + strspn(path, "/");
}

bool path_has_ending(const char *path, const char *ending) {
    size_t length = strlen(path), wanted = strlen(ending);
    return length >= wanted && strcasecmp(path + length - wanted, ending) == 0;
}

// Resolves the longest start of `path` that exists, and returns the rest, or NULL if none does.
static const char *resolve_start(const char *path, char resolved[PATH_MAX]) {
    const char *rest = path + strlen(path);
    while (!realpath(rest == path ? "." : path_printf("%.*s", (int)(rest - path), path).text,
                     resolved)) {
        if (rest == path)
            return NULL;
        for (rest--; rest > path && rest[-1] != '/';)
            rest--;
    }
    return rest;
}

const char *path_canonical(const char *path, Arena *arena, Error *error) {
    char resolved[PATH_MAX];
    const char *rest = resolve_start(path, resolved);
    Path place = path_printf("%s", rest ? resolved : path);
    for (; rest && *rest; rest = path_next_part(rest)) {
        int length = (int)strcspn(rest, "/");
        if (length == 2 && strncmp(rest, "..", 2) == 0)
            place = path_folder(place.text);
        else if (length > 1 || (length == 1 && *rest != '.'))
            place = path_printf("%s/%.*s", place.text[1] ? place.text : "", length, rest);
    }
    return arena_printf(arena, error, "%s", place.text);
}
