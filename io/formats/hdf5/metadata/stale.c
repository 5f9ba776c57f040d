#include "io/formats/hdf5/metadata/stale.h"

#include "io/formats/hdf5/metadata/rules.h"
#include "io/formats/hdf5/metadata/signs.h"
#include "io/formats/hdf5/netcdf_layout.h"
#include "io/formats/hdf5/stored_sign.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_LIST = 600,  // The most characters of names in the warning.
    MOST_NAMED = 8,      // The most objects there. An attribute of the result lists any more.
    MOST_PARAMETERS = 16 // A dataset of no more values than this is judged as an attribute is.
};

static const char FULL_LIST[] = "volproc_unchanged";

typedef struct {
    Carryover *carry;
    int changes;
    const char **found;
    size_t count, capacity;
    ObjectPair *pair;       // The object that is being looked at,
    const char *attributes; // and its suspect attributes so far, or NULL.
} StaleSearch;

static void search_add(StaleSearch *search, const char *text) {
    const char **found =
        (const char **)memory_grow((void *)search->found, search->count, &search->capacity,
                                   sizeof *found, &search->carry->error);
    if (found)
        search->found = found;
    if (found && text)
        found[search->count++] = text;
}

// Whether it is the result, a group above it, or something in the input dataset's group.
static bool pair_is_near(Carryover *carry, const ObjectPair *pair) {
    const char *group = path_parent(carry, carry->input_path);
    const char *parent = path_parent(carry, pair->path);
    return pair->role != ROLE_COPY || strcmp(parent, group) == 0 ||
           (group[1] && path_lies_in(pair->path, group));
}

// Some programs add the result's `offset` to its values, and others to its positions.
static bool attribute_is_suspect(const StaleSearch *search, const char *name) {
    Carryover *carry = search->carry;
    const ObjectPair *pair = search->pair;
    bool is_result = pair->role == ROLE_RESULT;
    if (is_result && strcmp(name, "offset") == 0)
        return true;
    return name_shows_stale(name, search->changes) ||
           ((is_result || pair->is_parent || pair->role == ROLE_FOLLOWER) && name[0] != '_' &&
            attribute_shows_stale(carry, pair->source, name));
}

static herr_t attribute_inspect(hid_t object, const char *name, const H5A_info_t *info,
                                void *context) {
    (void)object, (void)info;
    StaleSearch *search = context;
    Carryover *carry = search->carry;
    if (!rules_understand(&(Attribute){carry, search->pair, H5I_INVALID_HID, name}) &&
        attribute_is_suspect(search, name))
        search->attributes = arena_printf(&carry->arena, &carry->error, "%s%s'%s'",
                                          search->attributes ? search->attributes : "",
                                          search->attributes ? ", " : "", name);
    return !carry_ok(carry);
}

static void attributes_inspect(StaleSearch *search) {
    Carryover *carry = search->carry;
    search->attributes = NULL;
    // Attributes that cannot be read have not been carried over.
    (void)H5Aiterate2(search->pair->source, H5_INDEX_NAME, H5_ITER_INC, NULL, attribute_inspect,
                      search);
    if (search->attributes)
        search_add(search, arena_printf(&carry->arena, &carry->error, "%s (%s)", search->pair->path,
                                        search->attributes));
}

static int64_t dataset_size(hid_t dataset) {
    hid_t space = H5Dget_space(dataset);
    int64_t size = space < 0 ? 0 : H5Sget_simple_extent_npoints(space);
    hdf5_release(space);
    return size;
}

// The name of a large dataset tells less than its shape does, unless it speaks of the values, as a
// histogram's does. Those are others after a crop too.
static bool dataset_is_suspect(const StaleSearch *search, hid_t dataset, const char *path) {
    int changes = search->changes;
    if (dataset_size(dataset) > MOST_PARAMETERS)
        changes = changes & (CHANGES_VALUES | CHANGES_EXTENT) ? CHANGES_VALUES : 0;
    return dataset_shows_stale(search->carry, dataset) || name_shows_stale(basename(path), changes);
}

// An external link is copied as a link, so it has no pair of its own.
static herr_t link_inspect(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    StaleSearch *search = context;
    Carryover *carry = search->carry;
    if (link->type != H5L_TYPE_EXTERNAL)
        return 0;
    const char *path = path_join(carry, search->pair->path, name);
    H5L_info_t copied;
    bool is_copied = H5Lget_info(carry->output_file, path, &copied, H5P_DEFAULT) >= 0 &&
                     copied.type == H5L_TYPE_EXTERNAL;
    hid_t dataset = is_copied ? H5Dopen2(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
    if (dataset >= 0 && dataset_is_suspect(search, dataset, path))
        search_add(search, path);
    hdf5_release(dataset);
    return !carry_ok(carry);
}

// The attributes of a copied array describe that array. Those of a single value often describe
// something else, such as an axis. A copy of the input volume is one that the job asks for by name.
static void pair_inspect(StaleSearch *search, ObjectPair *pair) {
    search->pair = pair;
    bool is_copy = pair->role == ROLE_COPY;
    if (is_copy && H5Iget_type(pair->source) == H5I_DATASET) {
        if (object_is(pair->source, search->carry->result) || netcdf_is_placeholder(pair->source))
            return;
        if (dataset_is_suspect(search, pair->source, pair->path))
            search_add(search, pair->path);
        else if (dataset_size(pair->source) == 1)
            attributes_inspect(search);
        return;
    }
    if (!pair->skips_attributes && pair->role != ROLE_PLACEHOLDER &&
        (pair->role != ROLE_FOLLOWER || pair->is_changed))
        attributes_inspect(search);
    if (is_copy && H5Iget_type(pair->source) == H5I_GROUP)
        (void)H5Literate(pair->source, H5_INDEX_NAME, H5_ITER_INC, NULL, link_inspect, search);
}

static void full_list_write(const StaleSearch *search) {
    Carryover *carry = search->carry;
    const char *path = carry->result->path;
    Text cause;
    hid_t result = H5Oopen(carry->output_file, path, H5P_DEFAULT);
    if (!carry_check(carry, result >= 0, path))
        return;
    if (!attribute_write_texts(result, FULL_LIST, search->found, (int)search->count, &cause))
        carry_fail(carry, path, cause.text);
    carry_check(carry, H5Oclose(result) >= 0, path);
}

static void search_report(const StaleSearch *search) {
    Carryover *carry = search->carry;
    const char *list = search->found[0];
    for (size_t i = 1; list && i < search->count && i < MOST_NAMED; i++)
        list = arena_printf(&carry->arena, &carry->error, "%s, %s", list, search->found[i]);
    if (list && (search->count > MOST_NAMED || strlen(list) > LONGEST_LIST)) {
        full_list_write(search);
        list = arena_printf(&carry->arena, &carry->error,
                            "%.*s...; the result's attribute %s lists all %zu objects",
                            LONGEST_LIST, list, FULL_LIST, search->count);
    }
    if (carry_ok(carry))
        warnings_add(carry->warnings,
                     "these are kept unchanged, and may describe the voxels as they were before "
                     "the steps: %s",
                     list);
}

void stale_warn(Carryover *carry) {
    StaleSearch search = {.carry = carry};
    // What is near the input comes first, since it is the likeliest to matter.
    for (int wants_near = 1; wants_near >= 0; wants_near--)
        for (ObjectPair *pair = carry->first; pair && carry_turn_to(carry, pair->result);
             pair = pair->next)
            if ((search.changes = changes_of_steps(carry)) &&
                pair_is_near(carry, pair) == wants_near)
                pair_inspect(&search, pair);
    if (search.count > 0 && carry_turn_to(carry, carry->first))
        search_report(&search);
    free((void *)search.found);
}

// A file that declares a format of its own at its root is read by that format's rules, which call
// for more than one dataset. Imaris, HyperSpy, EMD and MINC do so. NeXus and netCDF need only what
// an output has anyway.
static bool input_needs_whole_file(const Carryover *carry) {
    static const char *const marks[] = {"ImarisDataSet", "file_format", "version_major"};
    for (int i = 0; i < COUNT_OF(marks); i++)
        if (H5Aexists(carry->input_file, marks[i]) > 0)
            return true;
    return path_lies_in(carry->input_path, "/minc-2.0") || dataset_is_big_data_viewer(carry->input);
}

// A result under another name would be no part of such a file.
void stale_advise_copy(Carryover *carry) {
    if (carry_ok(carry) && carry->spec->copy_count == 0 &&
        strcmp(carry->result->path, carry->input_path) == 0 && input_needs_whole_file(carry))
        warnings_add(carry->warnings,
                     "the program that wrote the input needs the rest of its file too; to open "
                     "the output there, set output.copy = [\"/\"]");
}
