#include "io/formats/hdf5/metadata/copy.h"

#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/metadata/groups.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

// A dataset that cannot be copied as it is stored passes through memory, up to this size.
enum { MOST_REWRITTEN_BYTES = 256 << 20 };

static void copy_leave_out(Carryover *carry, const char *path, const char *reason) {
    if (carry_ok(carry))
        warnings_add(carry->warnings, "%s is not copied: %s", path, reason);
}

// A virtual or external dataset only names the place of its values. Copied as it is stored, it
// would not find them, and would read as its fill value.
static bool dataset_is_stored_elsewhere(hid_t dataset) {
    hid_t creation = H5Dget_create_plist(dataset);
    bool elsewhere = creation < 0 || H5Pget_layout(creation) == H5D_VIRTUAL ||
                     H5Pget_external_count(creation) != 0;
    hdf5_release(creation);
    return elsewhere;
}

static bool dataset_is_small(hid_t dataset, hid_t type) {
    hid_t space = H5Dget_space(dataset);
    double count = space < 0 ? -1 : (double)H5Sget_simple_extent_npoints(space);
    hdf5_release(space);
    return count >= 0 && count * (double)H5Tget_size(type) <= MOST_REWRITTEN_BYTES;
}

static bool dataset_read(Carryover *carry, hid_t source, const char *path, Hdf5Value *value) {
    return hdf5_value_read_dataset(source, value, &carry->error) ||
           error_refuse(&carry->error, "cannot read %s for output.copy: %s; take it off that list",
                        path, hdf5_cause().text);
}

static void dataset_rewrite(Carryover *carry, hid_t source, const char *path, bool has_references) {
    Hdf5Value value = {0};
    if (dataset_read(carry, source, path, &value)) {
        // The new dataset is contiguous, so it cannot keep an unlimited axis.
        hsize_t lengths[H5S_MAX_RANK];
        int rank = H5Sget_simple_extent_dims(value.space, lengths, NULL);
        ObjectPair *pair = NULL;
        if (carry_check(carry,
                        rank == 0 || (rank > 0 && H5Sset_extent_simple(value.space, rank, lengths,
                                                                       lengths) >= 0),
                        path) &&
            dataset_create(carry, path, &value, value.type, has_references ? NULL : value.data))
            pair = pair_add(carry, source, path, ROLE_COPY);
        if (pair)
            pair->awaits_contents = has_references;
    }
    hdf5_value_free(&value);
}

void copy_finish(Carryover *carry, const ObjectPair *pair, hid_t target) {
    Hdf5Value value = {0};
    if (dataset_read(carry, pair->source, pair->path, &value)) {
        if (references_translate(carry, pair->source, &value) > 0)
            warnings_add(
                carry->warnings, "references in %s are made null: the output lacks their objects%s",
                pair->path,
                path_lies_in_copies(carry, "/") ? "" : "; to keep them, add those to output.copy");
        carry_check(carry,
                    H5Dwrite(target, value.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, value.data) >= 0,
                    pair->path);
    }
    hdf5_value_free(&value);
}

static void object_copy_as_stored(Carryover *carry, hid_t source, const char *path) {
    hid_t options = H5Pcreate(H5P_OBJECT_COPY);
    input_driver_hide_failures(true);
    if (carry_check(carry,
                    options >= 0 && H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG) >= 0 &&
                        H5Ocopy(source, ".", carry->output_file, path, options, H5P_DEFAULT) >= 0,
                    path))
        pair_add(carry, source, path, ROLE_COPY);
    input_driver_hide_failures(false);
    hdf5_release(options);
}

// H5Ocopy() frees a type twice if it fails while it copies a dataset's values, so it must not fail
// there. What it will have to decode (the index of chunks, and values of variable length) is read
// here first, and the input driver hides other read failures from it.
static void dataset_copy_as_stored(Carryover *carry, hid_t source, hid_t type, const char *path) {
    H5D_space_status_t status;
    Hdf5Value value = {0};
    bool may_vary = H5Tdetect_class(type, H5T_VLEN) > 0 || H5Tdetect_class(type, H5T_STRING) > 0;
    if (carry_check(carry, H5Dget_space_status(source, &status) >= 0, path) &&
        (!may_vary || !dataset_is_small(source, type) || dataset_read(carry, source, path, &value)))
        object_copy_as_stored(carry, source, path);
    hdf5_value_free(&value);
}

// H5Ocopy() leaves a fill value of variable length pointing into the old file, and netCDF then
// cannot open the new one. Every netCDF variable of strings has such a fill value.
static bool dataset_has_varying_fill(hid_t dataset, hid_t type) {
    if (H5Tis_variable_str(type) <= 0 && H5Tdetect_class(type, H5T_VLEN) <= 0)
        return false;
    hid_t creation = H5Dget_create_plist(dataset);
    H5D_fill_value_t fill;
    bool has_fill = creation < 0 || H5Pfill_value_defined(creation, &fill) < 0 ||
                    fill == H5D_FILL_VALUE_USER_DEFINED;
    hdf5_release(creation);
    return has_fill;
}

static void dataset_copy(Carryover *carry, hid_t source, const char *path) {
    hid_t type = H5Dget_type(source);
    if (!carry_check(carry, type >= 0, path))
        return;
    References references = type_references(type);
    if (references == REFERENCES_OTHER)
        copy_leave_out(carry, path, "its kind of reference cannot be pointed into another file");
    else if (references == REFERENCES_NONE && !dataset_is_stored_elsewhere(source) &&
             !dataset_has_varying_fill(source, type))
        dataset_copy_as_stored(carry, source, type, path);
    else if (dataset_is_small(source, type))
        dataset_rewrite(carry, source, path, references != REFERENCES_NONE);
    else
        copy_leave_out(carry, path,
                       "it is virtual, stored outside the file, or made of references or strings, "
                       "and over 256 MiB; give it a job of its own");
    hdf5_release(type);
}

// Handles a copy whose path is taken. A group merges into the group that is there, and anything
// else is left out.
static void copy_merge(Carryover *carry, hid_t source, const char *path, bool is_copied) {
    const ObjectPair *holder = pair_at(carry, path);
    bool is_same = holder && object_is(source, holder);
    hid_t target = H5Gopen2(carry->output_file, path, H5P_DEFAULT);
    hdf5_release(target);
    if (target >= 0 && H5Iget_type(source) == H5I_GROUP) {
        ObjectPair *pair = is_copied ? NULL : pair_add(carry, source, path, ROLE_COPY);
        if (pair)
            pair->skips_attributes = is_same;
    } else if (is_same && holder->is_changed) {
        copy_leave_out(carry, path, "it has moved with its axis instead");
    } else if (!is_same && !is_copied) {
        copy_leave_out(carry, path, "the output has another object of that name");
    }
}

// Copies one object. A group is only created here, and members_copy() fills it later.
static void object_copy(Carryover *carry, hid_t source, const char *path) {
    Identity identity;
    if (!carry_check(carry, object_identify(source, &identity), path))
        return;
    const ObjectPair *copy = pair_find_copy(carry, &identity);
    hid_t file = carry->output_file;
    if (!groups_create_above(carry, path))
        copy_merge(carry, source, path, copy != NULL);
    else if (copy)
        carry_check(carry,
                    H5Lcreate_hard(file, copy->path, file, path, H5P_DEFAULT, H5P_DEFAULT) >= 0,
                    path);
    else if (H5Iget_type(source) == H5I_DATASET)
        dataset_copy(carry, source, path);
    else if (H5Iget_type(source) != H5I_GROUP)
        object_copy_as_stored(carry, source, path);
    else if (group_create(carry, path))
        pair_add(carry, source, path, ROLE_COPY);
}

// The group whose members H5Literate() is going through.
typedef struct {
    Carryover *carry;
    const ObjectPair *group;
} GroupCopy;

// An external link is copied as a link, since it may lead to terabytes. Its file's path is made
// absolute, so that it works from the output's folder too.
static bool external_link_copy(Carryover *carry, hid_t member, const char *value, size_t size,
                               const char *path) {
    char opened[PATH_MAX] = "", absolute[PATH_MAX];
    const char *file, *object;
    return H5Lunpack_elink_val(value, size, NULL, &file, &object) >= 0 &&
           H5Fget_name(member, opened, sizeof opened) > 0 && realpath(opened, absolute) &&
           strcmp(basename(opened), basename(file)) == 0 && // Or the link leads to another link.
           carry_check(carry,
                       H5Lcreate_external(absolute, object, carry->output_file, path, H5P_DEFAULT,
                                          H5P_DEFAULT) >= 0,
                       path);
}

// A soft link is copied as a link if its target is copied too, and nothing else has taken that
// name.
static bool soft_link_copy(const GroupCopy *copying, hid_t member, const char *value,
                           const char *path) {
    Carryover *carry = copying->carry;
    const char *target = path_join(carry, copying->group->path, value);
    hid_t named = H5Oopen(carry->input_file, target, H5P_DEFAULT);
    ObjectPair wanted;
    bool stays = object_identify(member, &wanted.identity) && object_is(named, &wanted) &&
                 path_lies_in_copies(carry, target) && !pair_at(carry, target);
    hdf5_release(named);
    return stays && carry_check(carry,
                                H5Lcreate_soft(value, carry->output_file, path, H5P_DEFAULT,
                                               H5P_DEFAULT) >= 0,
                                path);
}

// Tries to copy a member as a link. Returns false if the object itself must be copied.
static bool link_copy(const GroupCopy *copying, const char *name, const H5L_info_t *link,
                      hid_t member, const char *path) {
    char value[2 * PATH_MAX] = "";
    if (link->type == H5L_TYPE_HARD || link->u.val_size >= sizeof value ||
        H5Lget_val(copying->group->source, name, value, sizeof value, H5P_DEFAULT) < 0 ||
        !groups_create_above(copying->carry, path))
        return false;
    return link->type == H5L_TYPE_SOFT
               ? soft_link_copy(copying, member, value, path)
               : external_link_copy(copying->carry, member, value, link->u.val_size, path);
}

// Whether it is the input of a result, and the job has not asked for a copy of it.
static bool object_is_unprocessed(const Carryover *carry, hid_t object) {
    Identity identity;
    const ObjectPair *pair =
        object_identify(object, &identity) ? pair_find_for_reference(carry, &identity) : NULL;
    return pair && pair->role == ROLE_RESULT;
}

static herr_t member_copy(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    const GroupCopy *copying = context;
    Carryover *carry = copying->carry;
    const char *path = path_join(carry, copying->group->path, name);
    hid_t member = H5Oopen(group, name, H5P_DEFAULT);
    if (member < 0)
        copy_leave_out(carry, path, "it is a link to nothing that can be opened");
    else if (object_is_unprocessed(carry, member) && !path_exists(carry->output_file, path))
        copy_leave_out(carry, path, "it is the unprocessed volume under another name");
    else if (!link_copy(copying, name, link, member, path))
        object_copy(carry, member, path);
    hdf5_release(member);
    return !carry_ok(carry);
}

// Fills the groups that were copied after the pair `after`. The groups found in them join the end
// of the same list, so the whole tree is copied without recursion.
static void members_copy(Carryover *carry, const ObjectPair *after) {
    for (const ObjectPair *pair = after->next; pair && carry_ok(carry); pair = pair->next)
        if (pair->role == ROLE_COPY && H5Iget_type(pair->source) == H5I_GROUP)
            carry_check(carry,
                        H5Literate(pair->source, H5_INDEX_NAME, H5_ITER_INC, NULL, member_copy,
                                   &(GroupCopy){carry, pair}) >= 0,
                        pair->path);
}

void copy_place(Carryover *carry, hid_t source, const char *path) {
    const ObjectPair *before = carry->newest;
    object_copy(carry, source, path);
    members_copy(carry, before);
}

void copies_place(Carryover *carry) {
    const ObjectPair *before = carry->newest;
    for (int i = 0; i < carry->spec->copy_count && carry_ok(carry); i++) {
        const char *path = path_normalise(carry, carry->spec->copies[i]);
        hid_t source = H5Oopen(carry->input_file, path, H5P_DEFAULT);
        if (strcmp(path, carry->result->path) == 0)
            error_set(&carry->error, STATUS_REFUSED,
                      "output.copy names %s, where the result goes; take it off that list, or set "
                      "output.dataset to another path",
                      path);
        else if (carry_check(carry, source >= 0, path))
            object_copy(carry, source, path);
        hdf5_release(source);
    }
    members_copy(carry, before);
}
