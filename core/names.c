#include "core/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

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

// strverscmp() will not do: it takes a leading zero for a decimal point, and so puts 02 before 1
// and 010 before 09.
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

void names_sort_distinct(Names *names) {
    names_sort(names);
    size_t kept = 0;
    for (size_t i = 0; i < names->count; i++)
        if (kept == 0 || strcmp(names->name[kept - 1], names->name[i]) != 0)
            names->name[kept++] = names->name[i];
    names->count = kept;
}

bool names_hold(const Names *sorted, const char *name) {
    return sorted->count > 0 &&
           bsearch(&name, sorted->name, sorted->count, sizeof name, compare_entries) != NULL;
}
