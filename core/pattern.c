#include "core/pattern.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool names_add(Names *names, const char *name, Arena *arena, Error *error) {
    const char **grown =
        memory_grow(names->name, names->count, &names->capacity, sizeof *grown, error);
    if (!grown)
        return false;
    names->name = grown;
    grown[names->count] = arena_printf(arena, error, "%s", name);
    if (!grown[names->count])
        return false;
    names->count++;
    return true;
}

// Compares the numbers at *a and *b, and steps past them.
static int compare_numbers(const char **a, const char **b) {
    const char *x = *a + strspn(*a, "0"), *y = *b + strspn(*b, "0");
    size_t x_digits = strspn(x, "0123456789"), y_digits = strspn(y, "0123456789");
    *a = x + x_digits;
    *b = y + y_digits;
    if (x_digits != y_digits)
        return x_digits < y_digits ? -1 : 1;
    return memcmp(x, y, x_digits);
}

// strverscmp() takes a leading zero for a decimal point, and so puts 02 before 1 and 010 before 09.
int names_compare(const char *a, const char *b) {
    const char *x = a, *y = b;
    while (*x || *y) {
        bool numbers = isdigit((unsigned char)*x) && isdigit((unsigned char)*y);
        int order = numbers ? compare_numbers(&x, &y) : (unsigned char)*x++ - (unsigned char)*y++;
        if (order != 0)
            return order;
    }
    return strcmp(a, b);
}

static int compare_entries(const void *a, const void *b) {
    return names_compare(*(const char *const *)a, *(const char *const *)b);
}

void names_sort(Names *names) {
    if (names->count > 1)
        qsort(names->name, names->count, sizeof *names->name, compare_entries);
}

bool names_hold(const Names *sorted, const char *name) {
    return sorted->count > 0 &&
           bsearch(&name, sorted->name, sorted->count, sizeof name, compare_entries) != NULL;
}

bool pattern_has_wildcards(const char *text) {
    return strpbrk(text, "*?[") != NULL;
}

bool path_is_pattern(const char *path) {
    return pattern_has_wildcards(path) && access(path, F_OK) != 0;
}

// A folder that cannot be listed may hold matches, so it is not passed over.
static int is_unreadable(const char *folder, int code) {
    (void)folder;
    return code != ENOENT && code != ENOTDIR;
}

bool pattern_list(const char *pattern, bool wants_folders, Names *matches, Arena *arena,
                  Error *error) {
    glob_t found = {0};
    int code = glob(pattern, GLOB_MARK | GLOB_NOSORT, is_unreadable, &found);
    bool ok = code == 0 || code == GLOB_NOMATCH ||
              error_refuse(error, "cannot list the matches of '%s': %s", pattern, strerror(errno));
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if ((path[strlen(path) - 1] == '/') == wants_folders)
            ok = names_add(matches, path, arena, error);
    }
    globfree(&found);
    names_sort(matches);
    return ok;
}

bool pattern_refuse_unmatched(const char *pattern, Error *error) {
    return error_refuse(error, "no file matches '%s'; paths start at the working directory",
                        pattern);
}

bool pattern_match_files(const char *pattern, Names *matches, Arena *arena, Error *error) {
    if (!path_is_pattern(pattern))
        return names_add(matches, pattern, arena, error);
    return pattern_list(pattern, false, matches, arena, error) &&
           (matches->count > 0 || pattern_refuse_unmatched(pattern, error));
}
