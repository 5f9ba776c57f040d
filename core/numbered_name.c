#include "core/numbered_name.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char OPENING[] = "{index", DIGITS[] = "0123456789";

typedef struct {
    int prefix_length;
    int width;
    const char *suffix; // NULL if the name has no place, or a misspelt one.
} NameParts;

const char *numbered_name_find(const char *text) {
    const char *at = strstr(text, OPENING);
    while (at && at[strlen(OPENING)] != '}' && at[strlen(OPENING)] != ':')
        at = strstr(at + 1, OPENING);
    return at;
}

static NameParts split(const char *name) {
    const char *start = numbered_name_find(name);
    if (!start)
        return (NameParts){0};
    NameParts parts = {.prefix_length = (int)(start - name)};
    const char *at = start + strlen(OPENING);
    size_t digits = strncmp(at, ":0", 2) == 0 ? strspn(at + 2, DIGITS) : 0;
    if (digits == 1 || digits == 2) {
        parts.width = (int)strtol(at + 2, NULL, 10);
        at += 2 + digits;
        at += *at == 'd';
    }
    parts.suffix = *at == '}' ? at + 1 : NULL;
    return parts;
}

bool numbered_name_is_valid(const char *name) {
    const char *suffix = split(name).suffix;
    return suffix && !numbered_name_find(suffix);
}

Path numbered_name_fill(const char *name, int64_t number) {
    NameParts parts = split(name);
    return path_printf("%.*s%0*" PRId64 "%s", parts.prefix_length, name, parts.width, number,
                       parts.suffix);
}

bool numbered_name_matches(const char *name, const char *file) {
    NameParts parts = split(name);
    if (!parts.suffix)
        return false;
    size_t prefix = (size_t)parts.prefix_length, suffix = strlen(parts.suffix);
    size_t length = strlen(file);
    return length > prefix + suffix && strncmp(file, name, prefix) == 0 &&
           strspn(file + prefix, DIGITS) >= length - prefix - suffix &&
           strcmp(file + length - suffix, parts.suffix) == 0;
}
