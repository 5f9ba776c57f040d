#include "io/array/read/meanings.h"

#include "core/box.h"

#include <fnmatch.h>
#include <string.h>

// An origin is not among them, since members are often at different places.
static const char *const PATTERNS[] = {
    // The values.
    "*unit", "*units", "*scale*", "scaling*", "*offset", "*slope", "*intercept", "gain",
    "*fill*value", "missing*", "*nodata*", "valid_*", "flag_*", "_Unsigned", "standard_name",
    "cell_methods", "MATLAB_class",
    // The axes.
    "calendar", "positive", "axes", "axistags", "dimorder", "_ARRAY_DIMENSIONS", "grid_mapping",
    "crs*", "*resolution*", "*spacing*", "element_size*", "*pixel*size*", "*voxel*size*"};

// volproc's own attributes hold the model of axes, which join_axes.c compares in any units.
bool attribute_gives_meaning(const char *name) {
    if (fnmatch("volproc_*", name, 0) == 0)
        return false;
    for (int i = 0; i < COUNT_OF(PATTERNS); i++)
        if (fnmatch(PATTERNS[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

bool meanings_add(const Meaning **list, const char *name, uint64_t hash, Arena *arena,
                  Error *error) {
    Meaning *entry = arena_new(arena, 1, sizeof *entry, error);
    const char *copy = entry ? arena_printf(arena, error, "%s", name) : NULL;
    if (!copy)
        return false;
    *entry = (Meaning){copy, hash, *list};
    *list = entry;
    return true;
}

static const Meaning *meanings_find(const Meaning *list, const char *name) {
    while (list && strcmp(list->name, name) != 0)
        list = list->next;
    return list;
}

static const char *find_unshared(const Meaning *list, const Meaning *other,
                                 const Meaning *reported) {
    for (; list; list = list->next) {
        const Meaning *twin = meanings_find(other, list->name);
        if ((!twin || twin->hash != list->hash) && !meanings_find(reported, list->name))
            return list->name;
    }
    return NULL;
}

const char *meanings_next_difference(const Meaning *a, const Meaning *b, const Meaning **reported,
                                     Arena *arena, Error *error) {
    const char *name = find_unshared(a, b, *reported);
    if (!name)
        name = find_unshared(b, a, *reported);
    return name && meanings_add(reported, name, 0, arena, error) ? name : NULL;
}
