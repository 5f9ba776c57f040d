#include "io/formats/hdf5/metadata/metadata.h"

#include "io/formats/hdf5/axis_attributes.h"
#include "io/formats/hdf5/metadata/conventions.h"
#include "io/formats/hdf5/metadata/copy.h"
#include "io/formats/hdf5/metadata/follow.h"
#include "io/formats/hdf5/metadata/groups.h"
#include "io/formats/hdf5/metadata/rules.h"
#include "io/formats/hdf5/metadata/stale.h"
#include "io/formats/hdf5/opening.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Metadata {
    const ArraySpec *arrays;
    int count;
    MetadataSpec spec; // The first array's. All have the same file, copies and followers' names.
    hid_t file;
    void *user_block;
    int64_t user_block_size;
};

static bool metadata_blame_hdf5(const Metadata *metadata, Error *error) {
    const DatasetInfo *input = metadata->spec.input;
    return error_refuse(error, "cannot read the metadata of %s in '%s': %s", input->dataset,
                        input->file, hdf5_cause().text);
}

static bool user_block_read(Metadata *metadata, size_t size, Error *error) {
    const char *path = metadata->spec.input->file;
    if (!(metadata->user_block = memory_new(size, 1, error)))
        return false;
    metadata->user_block_size = (int64_t)size;
    errno = EIO; // A short read sets none.
    FILE *file = fopen(path, "rb");
    bool read =
        (file && fread(metadata->user_block, 1, size, file) == size) ||
        error_refuse(error, "cannot read the user block of '%s': %s", path, strerror(errno));
    if (file)
        (void)fclose(file);
    return read;
}

static bool user_block_load(Metadata *metadata, Error *error) {
    hsize_t size = 0;
    hid_t creation = H5Fget_create_plist(metadata->file);
    bool known = (creation >= 0 && H5Pget_userblock(creation, &size) >= 0) ||
                 metadata_blame_hdf5(metadata, error);
    hdf5_release(creation);
    return known && (size == 0 || user_block_read(metadata, size, error));
}

static bool object_check_exists(const Metadata *metadata, const char *key, const char *path,
                                Error *error) {
    hid_t object = H5Oopen(metadata->file, path, H5P_DEFAULT);
    hdf5_release(object);
    return object >= 0 ||
           error_refuse(error,
                        "output.%s names '%s', which is not in '%s'; `volproc info` lists the "
                        "datasets that are",
                        key, path, metadata->spec.input->file);
}

static bool spec_suits_follower(const MetadataSpec *spec, int number, int64_t length) {
    return follower_spans(spec->input, spec->followers[number].input_axis, length);
}

static bool follower_check(const Metadata *metadata, int number, Error *error) {
    const Follower *follower = &metadata->spec.followers[number];
    if (!object_check_exists(metadata, "follow", follower->dataset, error))
        return false;
    const Shape *shape = &metadata->spec.input->shape;
    hid_t object = H5Oopen(metadata->file, follower->dataset, H5P_DEFAULT);
    int64_t length = dataset_length_1d(object);
    hdf5_release(object);
    if (length < 0)
        return error_refuse(error,
                            "output.follow names '%s', which is not a 1D dataset; to keep it as it "
                            "is, list it in output.copy",
                            follower->dataset);
    for (int i = 0; i < metadata->count; i++)
        if (spec_suits_follower(metadata->arrays[i].metadata, number, length))
            return true;
    return error_refuse(error,
                        "output.follow ties '%s', of length %" PRId64 ", to axis %d of the input, "
                        "which is %s; name an axis of that length",
                        follower->dataset, length, follower->input_axis - (AXES - shape->rank),
                        shape_text(shape).text);
}

static bool requests_check(const Metadata *metadata, Error *error) {
    const MetadataSpec *spec = &metadata->spec;
    for (int i = 0; i < spec->copy_count; i++)
        if (!object_check_exists(metadata, "copy", spec->copies[i], error))
            return false;
    for (int i = 0; i < spec->follower_count; i++)
        if (!follower_check(metadata, i, error))
            return false;
    return true;
}

Metadata *metadata_open(const ArraySpec *arrays, int count, Error *error) {
    Metadata *metadata = memory_new(1, sizeof *metadata, error);
    if (!metadata)
        return NULL;
    *metadata = (Metadata){arrays, count, *arrays->metadata,
                           .file = hdf5_open_to_read(arrays->metadata->input->file, error)};
    if (metadata->file >= 0 && requests_check(metadata, error) && user_block_load(metadata, error))
        return metadata;
    metadata_close(metadata);
    return NULL;
}

void metadata_close(Metadata *metadata) {
    if (!metadata)
        return;
    hdf5_release(metadata->file);
    free(metadata->user_block);
    free(metadata);
}

const void *metadata_user_block(const Metadata *metadata, int64_t *size) {
    *size = metadata->user_block_size;
    return metadata->user_block;
}

static hid_t input_open(const Metadata *metadata, const ArraySpec *array) {
    return H5Dopen2(metadata->file, array->metadata->input->dataset, H5P_DEFAULT);
}

hid_t metadata_label_type(const Metadata *metadata, const ArraySpec *array) {
    hid_t input = input_open(metadata, array);
    hid_t stored = input < 0 ? input : H5Dget_type(input);
    hid_t native = stored < 0 ? stored : H5Tget_native_type(stored, H5T_DIR_ASCEND);
    hdf5_release(stored);
    hdf5_release(input);
    return native;
}

// If the input cannot be opened, metadata_write() will say so.
bool metadata_needs_axes(const Metadata *metadata, const ArraySpec *array) {
    hid_t input = input_open(metadata, array);
    bool needs = array->metadata->has_stated_axes || (input >= 0 && axis_attributes_exist(input));
    hdf5_release(input);
    return needs;
}

static void follower_request_place(Carryover *carry, hid_t source, int axis, const char *path) {
    if (follower_fits(carry, source, axis, path))
        follower_place(carry, source, axis, path);
    else
        error_set(&carry->error, STATUS_REFUSED,
                  "output.follow names %s, and so does output.copy or output.dataset; name it "
                  "in only one of them",
                  path);
}

static int shared_depth(const char *a, const char *b) {
    int depth = 0;
    for (; *a && *a == *b; a++, b++)
        depth += *a == '/';
    return depth;
}

// A follower goes with the nearest result whose input has an axis of its length, and among equally
// near ones with the first.
static ObjectPair *follower_find_result(const Carryover *carry, int number, const char *path,
                                        int64_t length) {
    ObjectPair *best = NULL;
    for (ObjectPair *pair = carry->first; pair && pair->role == ROLE_RESULT; pair = pair->next)
        if (spec_suits_follower(pair->array->metadata, number, length) &&
            (!best || shared_depth(path, pair->path) > shared_depth(path, best->path)))
            best = pair;
    return best;
}

static void followers_place(Carryover *carry, const MetadataSpec *first) {
    for (int i = 0; carry_ok(carry) && i < first->follower_count; i++) {
        const char *path = path_normalise(carry, first->followers[i].dataset);
        hid_t source = H5Oopen(carry->input_file, path, H5P_DEFAULT);
        ObjectPair *result = carry_check(carry, source >= 0, path)
                                 ? follower_find_result(carry, i, path, dataset_length_1d(source))
                                 : NULL;
        if (result && carry_turn_to(carry, result))
            follower_request_place(carry, source, carry->spec->followers[i].input_axis, path);
        hdf5_release(source);
    }
}

static void axes_place(const Attribute *result) {
    scales_follow(result);
    nexus_follow(result);
}

// A copy is judged by the result whose input lies in its group, and otherwise by the first.
static void requested_copies_place(const Attribute *first) {
    Carryover *carry = first->carry;
    ObjectPair *before = carry->newest;
    copies_place(carry);
    for (ObjectPair *pair = before->next; pair; pair = pair->next) {
        const ObjectPair *group = pair_at(carry, path_parent(carry, pair->path));
        if (group && group->is_parent)
            pair->result = group->result;
    }
}

static void pair_fill(const Attribute *owner) {
    if (owner->pair->awaits_contents)
        copy_finish(owner->carry, owner->pair, owner->target);
    if (owner->pair->role != ROLE_RESULT)
        scales_follow(owner);
    if (!owner->pair->skips_attributes && owner->pair->role != ROLE_PLACEHOLDER)
        rules_apply(owner);
}

static void pair_edit(Carryover *carry, ObjectPair *pair, void (*edit)(const Attribute *owner)) {
    if (!carry_turn_to(carry, pair->result))
        return;
    hid_t target = H5Oopen(carry->output_file, pair->path, H5P_DEFAULT);
    if (!carry_check(carry, target >= 0, pair->path))
        return;
    edit(&(Attribute){carry, pair, target, NULL});
    carry_check(carry, H5Oclose(target) >= 0, pair->path);
}

// Each stage is done for all results before the next begins, so that no result's companion takes a
// name that another result or the job itself has a better claim to.
static void objects_place(Carryover *carry, const Metadata *metadata) {
    for (int i = 0; i < metadata->count && carry_ok(carry); i++)
        result_add(carry, &metadata->arrays[i],
                   metadata_needs_axes(metadata, &metadata->arrays[i]));
    for (ObjectPair *pair = carry->first; pair && pair->role == ROLE_RESULT; pair = pair->next)
        if (carry_turn_to(carry, pair))
            groups_pair(carry);
    followers_place(carry, &metadata->spec);
    for (ObjectPair *pair = carry->first; pair && pair->role == ROLE_RESULT; pair = pair->next)
        pair_edit(carry, pair, axes_place);
    if (carry->first)
        pair_edit(carry, carry->first, requested_copies_place);
}

// HDF5 enlarges a cache that is seldom hit, as it is when thousands of objects are each visited
// once. What it holds then takes several times the memory that HDF5 counts.
static bool cache_stop_growing(hid_t file) {
    H5AC_cache_config_t config = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Fget_mdc_config(file, &config) < 0)
        return false;
    config.max_size = config.initial_size;
    return H5Fset_mdc_config(file, &config) >= 0;
}

bool metadata_write(Metadata *metadata, hid_t file, Warnings *warnings, Error *error) {
    Carryover carry = {.input_file = metadata->file, .output_file = file, .warnings = warnings};
    if (metadata->count > 1)
        carry_check(&carry, cache_stop_growing(metadata->file) && cache_stop_growing(file), "/");
    objects_place(&carry, metadata);
    for (ObjectPair *pair = carry.first; pair; pair = pair->next)
        pair_edit(&carry, pair, pair_fill);
    for (ObjectPair *pair = carry.first; pair; pair = pair->next)
        if (pair->attachments)
            pair_edit(&carry, pair, scales_finish);
    stale_warn(&carry);
    stale_advise_copy(&carry);
    pairs_free(&carry);
    arena_free(&carry.arena);
    if (!carry_ok(&carry))
        error_set(error, carry.error.status, "%s", carry.error.message);
    return carry_ok(&carry);
}
