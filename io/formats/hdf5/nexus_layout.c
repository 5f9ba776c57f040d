#include "io/formats/hdf5/nexus_layout.h"

#include <string.h>

// Spaces and brackets around a name are no part of it, and "][" separates two names.
static Texts names_split(const char *text, const char *separators, Arena *arena, Error *error) {
    char *rest = arena_printf(arena, error, "%s", text);
    Texts names = {(const char **)arena_new(arena, strlen(text) + 1, sizeof(char *), error), 0};
    for (char *at = rest; at && (at = strstr(at, "]["));)
        *at = ':';
    while (rest && names.item) {
        char *name = rest + strspn(rest, " [("), *end = name + strcspn(name, separators);
        char *next = end + strspn(end, " ");
        rest = !*next ? NULL : next + (strchr(",:;", *next) != NULL);
        while (end > name && strchr(" ])", end[-1]))
            end--;
        *end = '\0';
        names.item[names.count++] = name;
    }
    return names;
}

Texts nexus_listed_axes(hid_t object, int rank, Arena *arena, Error *error) {
    Texts stored = attribute_texts(object, "axes", arena, error);
    if (stored.count != 1)
        return stored;
    Texts names = names_split(stored.item[0], ",:; ", arena, error);
    // If there are too many, the spaces lie within names, as in "rotation angle:y:x".
    return names.count <= rank ? names : names_split(stored.item[0], ",:;", arena, error);
}

int nexus_number(hid_t object, const char *name, Arena *arena, Error *error) {
    double number = 0;
    const char *text = attribute_text(object, name, arena, error);
    if (text)
        number = strlen(text) == 1 ? text[0] - '0' : 0;
    else
        attribute_numbers(object, name, &number, 1);
    return number >= 1 && number <= 9 ? (int)number : 0;
}

// A walk through the datasets of a group.
typedef struct {
    Arena *arena;
    Error *error;
    hid_t signal;
    const int64_t *lengths;
    int rank;
    NumberedAxis *axes;
    int lead; // How many more of them fit when counted from the first axis than from the last.
} MemberSearch;

static herr_t signal_try(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)link;
    MemberSearch *search = context;
    hid_t member = H5Dopen2(group, name, H5P_DEFAULT);
    if (member >= 0 && nexus_number(member, "signal", search->arena, search->error) == 1)
        search->signal = member;
    else
        hdf5_release(member);
    return search->signal >= 0;
}

hid_t nexus_signal_open(hid_t group, Arena *arena, Error *error) {
    const char *name = attribute_text(group, "signal", arena, error);
    MemberSearch search = {arena, error,
                           .signal = name ? H5Oopen(group, name, H5P_DEFAULT) : H5I_INVALID_HID};
    if (search.signal < 0)
        (void)H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, signal_try, &search);
    return search.signal;
}

// One value more than there are voxels gives the edges of bins.
static bool dataset_spans(hid_t dataset, int64_t length) {
    hid_t space = H5Dget_space(dataset);
    int64_t count = space < 0 ? -1 : H5Sget_simple_extent_npoints(space);
    hdf5_release(space);
    return count == length || count == length + 1;
}

static herr_t numbered_add(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)link;
    MemberSearch *search = context;
    Arena *arena = search->arena;
    Error *error = search->error;
    hid_t member = H5Dopen2(group, name, H5P_DEFAULT);
    int number = member < 0 ? 0 : nexus_number(member, "axis", arena, error);
    bool is_axis =
        number > 0 && number <= search->rank && nexus_number(member, "signal", arena, error) == 0;
    NumberedAxis *axis = is_axis ? arena_new(arena, 1, sizeof *axis, error) : NULL;
    if (axis && (axis->name = arena_printf(arena, error, "%s", name))) {
        axis->dimension = number - 1;
        axis->is_primary = nexus_number(member, "primary", arena, error) == 1;
        axis->next = search->axes;
        search->axes = axis;
        search->lead += dataset_spans(member, search->lengths[number - 1]) -
                        dataset_spans(member, search->lengths[search->rank - number]);
    }
    hdf5_release(member);
    return 0;
}

NumberedAxis *nexus_numbered_axes(hid_t group, const int64_t *lengths, int rank, Arena *arena,
                                  Error *error) {
    MemberSearch search = {arena, error, .lengths = lengths, .rank = rank};
    (void)H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, numbered_add, &search);
    for (NumberedAxis *axis = search.axes; axis && search.lead < 0; axis = axis->next)
        axis->dimension = rank - 1 - axis->dimension;
    return search.axes;
}
