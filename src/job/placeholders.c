#include "src/job/placeholders.h"

#include "core/path.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char STEM[] = "{stem}", PARENT[] = "{parent}";

typedef struct {
    const char *start;
    size_t length;
} Substring;

int placeholder_length(const char *text) {
    if (strncmp(text, STEM, strlen(STEM)) == 0)
        return (int)strlen(STEM);
    return strncmp(text, PARENT, strlen(PARENT)) == 0 ? (int)strlen(PARENT) : 0;
}

static Substring path_stem(const char *path) {
    const char *name = basename(path), *dot = strrchr(name, '.');
    return (Substring){name, dot && dot > name ? (size_t)(dot - name) : strlen(name)};
}

// The name of the file's folder: as written, or else the real one where the path says "." or "..".
static Substring path_parent(const char *path, char buffer[PATH_MAX]) {
    const char *end = basename(path);
    while (end > path && end[-1] == '/')
        end--;
    const char *start = end;
    while (start > path && start[-1] != '/')
        start--;
    if (end - start > 2 || start + strspn(start, ".") < end)
        return (Substring){start, (size_t)(end - start)};
    const char *name = realpath(path_folder(path).text, buffer) ? basename(buffer) : "";
    return (Substring){name, strlen(name)};
}

// What the start of `*name` stands for. Steps past it.
static Substring name_next(const char **name, const char *input, char buffer[PATH_MAX]) {
    const char *at = *name;
    int escaped = at[0] == '{' ? placeholder_length(at + 1) : 0, length = placeholder_length(at);
    if (escaped > 0 && at[escaped + 1] == '}') {
        *name += escaped + 2;
        return (Substring){at + 1, (size_t)escaped};
    }
    *name += length > 0 ? length : 1;
    if (length == 0)
        return (Substring){at, 1};
    return length == (int)strlen(STEM) ? path_stem(input) : path_parent(input, buffer);
}

const char *placeholders_fill(const char *name, const char *input, Arena *arena, Error *error) {
    char filled[PATH_MAX], buffer[PATH_MAX];
    size_t used = 0;
    for (const char *at = name; *at;) {
        Substring part = name_next(&at, input, buffer);
        if (used + part.length >= sizeof filled) {
            error_set(error, STATUS_REFUSED,
                      "the path '%.80s...' is longer than %d bytes; shorten it", name,
                      PATH_MAX - 1);
            return NULL;
        }
        memcpy(filled + used, part.start, part.length);
        used += part.length;
    }
    filled[used] = '\0';
    return arena_printf(arena, error, "%s", filled);
}
