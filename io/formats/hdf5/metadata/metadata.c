#include "io/formats/hdf5/metadata/metadata.h"

#include "io/formats/hdf5/axis_attributes.h"
#include "io/formats/hdf5/metadata/conventions.h"
#include "io/formats/hdf5/metadata/copy.h"
#include "io/formats/hdf5/metadata/follow.h"
#include "io/formats/hdf5/metadata/groups.h"
#include "io/formats/hdf5/metadata/rules.h"
#include "io/formats/hdf5/metadata/stale.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Metadata {
    MetadataSpec spec;
    hid_t file, dataset, label_type;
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

static bool label_type_load(Metadata *metadata, Error *error) {
    if (!metadata->spec.keeps_labels || metadata->spec.input->label == LABEL_NONE)
        return true;
    hid_t stored = H5Dget_type(metadata->dataset);
    if (stored >= 0)
        metadata->label_type = H5Tget_native_type(stored, H5T_DIR_ASCEND);
    bool loaded = metadata->label_type >= 0 || metadata_blame_hdf5(metadata, error);
    hdf5_release(stored);
    return loaded;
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

static bool follower_check(const Metadata *metadata, const Follower *follower, Error *error) {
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
    return follower_spans(metadata->spec.input, follower->input_axis, length) ||
           error_refuse(error,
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
        if (!follower_check(metadata, &spec->followers[i], error))
            return false;
    return true;
}

static bool input_open(Metadata *metadata, Error *error) {
    metadata->file = hdf5_open_to_read(metadata->spec.input->file, error);
    if (metadata->file < 0)
        return false;
    metadata->dataset = H5Dopen2(metadata->file, metadata->spec.input->dataset, H5P_DEFAULT);
    return metadata->dataset >= 0 || metadata_blame_hdf5(metadata, error);
}

Metadata *metadata_open(const MetadataSpec *spec, Error *error) {
    Metadata *metadata = memory_new(1, sizeof *metadata, error);
    if (!metadata)
        return NULL;
    metadata->spec = *spec;
    metadata->label_type = H5I_INVALID_HID;
    if (input_open(metadata, error) && requests_check(metadata, error) &&
        user_block_load(metadata, error) && label_type_load(metadata, error))
        return metadata;
    metadata_close(metadata);
    return NULL;
}

void metadata_close(Metadata *metadata) {
    if (!metadata)
        return;
    hdf5_release(metadata->label_type);
    hdf5_release(metadata->dataset);
    hdf5_release(metadata->file);
    free(metadata->user_block);
    free(metadata);
}

const void *metadata_user_block(const Metadata *metadata, int64_t *size) {
    *size = metadata->user_block_size;
    return metadata->user_block;
}

hid_t metadata_label_type(const Metadata *metadata) {
    return metadata->label_type;
}

bool metadata_needs_axes(const Metadata *metadata) {
    return metadata->spec.has_stated_axes || axis_attributes_exist(metadata->dataset);
}

static void followers_place(Carryover *carry) {
    for (int i = 0; i < carry->spec->follower_count && carry_ok(carry); i++) {
        const Follower *follower = &carry->spec->followers[i];
        const char *path = path_normalise(carry, follower->dataset);
        hid_t source = H5Oopen(carry->input_file, path, H5P_DEFAULT);
        if (!carry_check(carry, source >= 0, path))
            return;
        if (follower_fits(carry, source, follower->input_axis, path))
            follower_place(carry, source, follower->input_axis, path);
        else
            error_set(&carry->error, STATUS_REFUSED,
                      "output.follow names %s, and so does output.copy or output.dataset; name it "
                      "in only one of them",
                      path);
        hdf5_release(source);
    }
}

static void objects_place(const Attribute *result) {
    Carryover *carry = result->carry;
    groups_pair(carry);
    followers_place(carry);
    scales_follow(result);
    nexus_follow(result);
    copies_place(carry);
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
    if (!carry_ok(carry))
        return;
    hid_t target = H5Oopen(carry->output_file, pair->path, H5P_DEFAULT);
    if (!carry_check(carry, target >= 0, pair->path))
        return;
    edit(&(Attribute){carry, pair, target, NULL});
    carry_check(carry, H5Oclose(target) >= 0, pair->path);
}

bool metadata_write(Metadata *metadata, hid_t file, const ArraySpec *array, Warnings *warnings,
                    Error *error) {
    const DatasetInfo *input = metadata->spec.input;
    Carryover carry = {.spec = &metadata->spec,
                       .input_file = metadata->file,
                       .input = metadata->dataset,
                       .output_file = file,
                       .input_rank = input->shape.rank - (input->join == JOIN_STACK),
                       .shape = array->shape,
                       .type = array->type,
                       .recorded_axes = metadata_needs_axes(metadata) ? &array->axes : NULL,
                       .warnings = warnings};
    carry.input_path = path_normalise(&carry, input->dataset);
    if (pair_add(&carry, carry.input, path_normalise(&carry, array->dataset), ROLE_RESULT))
        pair_edit(&carry, carry.result, objects_place);
    for (ObjectPair *pair = carry.result; pair; pair = pair->next)
        pair_edit(&carry, pair, pair_fill);
    for (ObjectPair *pair = carry.result; pair; pair = pair->next)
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
