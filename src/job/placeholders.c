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

bool placeholders_name_folder(const char *name) {
    Path path = path_trimmed(name);
    for (const char *at = path.text, *end = basename(path.text); at < end; at++)
        if (placeholder_length(at) > 0)
            return true;
    return false;
}

// The name without its last extension, or without the two of OME's formats. A path that ends in a
// slash is a folder, whose name has no extension unless it is that of a store.
static Substring path_stem(const char *path, char buffer[PATH_MAX]) {
    static const char *const double_endings[] = {".ome.zarr", ".ome.tif", ".ome.tiff",
                                                 ".ome.btf",  ".ome.tf2", ".ome.tf8"};
    Path trimmed = path_trimmed(path);
    const char *last = basename(trimmed.text), *dot = strrchr(last, '.');
    if ((strcmp(last, ".") == 0 || strcmp(last, "..") == 0) && realpath(path, buffer))
        return (Substring){basename(buffer), strlen(basename(buffer))};
    Substring name = {path + (last - trimmed.text), strlen(last)};
    for (int i = 0; i < COUNT_OF(double_endings); i++)
        if (name.length > strlen(double_endings[i]) && path_has_ending(last, double_endings[i]))
            return (Substring){name.start, name.length - strlen(double_endings[i])};
    if (dot && dot > last && (!path_has_ending(path, "/") || path_has_ending(last, ".zarr")))
        name.length = (size_t)(dot - last);
    return name;
}

// The name of the file's folder: as written, or else the real one where the path says "." or "..".
static Substring path_parent(const char *path, char buffer[PATH_MAX]) {
    Path trimmed = path_trimmed(path);
    const char *last = basename(trimmed.text), *end = path + (last - trimmed.text);
    bool is_dots = strcmp(last, ".") == 0 || strcmp(last, "..") == 0;
    while (end > path && end[-1] == '/')
        end--;
    const char *start = end;
    while (start > path && start[-1] != '/')
        start--;
    if (!is_dots && (end - start > 2 || start + strspn(start, ".") < end))
        return (Substring){start, (size_t)(end - start)};
    Path folder = is_dots ? path_printf("%s/..", path) : path_folder(trimmed.text);
    const char *name = realpath(folder.text, buffer) ? basename(buffer) : "";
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
    return length == (int)strlen(STEM) ? path_stem(input, buffer) : path_parent(input, buffer);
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
