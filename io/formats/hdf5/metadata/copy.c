// output.copy. Groups are walked here, not by H5Ocopy(), which cannot merge into a group that
// exists and leaves references inside lists and compounds pointing into the old file.
#include "io/formats/hdf5/input_driver.h"
#include "io/formats/hdf5/metadata/conventions.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

// A dataset that cannot be copied as it is stored passes through memory, up to this size.
enum { MOST_REWRITTEN_BYTES = 256 << 20 };

static void copy_leave_out(Carry *carry, const char *path, const char *reason) {
    if (carry_ok(carry))
        warnings_add(carry->warnings, "%s is not copied: %s", path, reason);
}

// Such a dataset names other files, or others of its own file, and would read as fill from here.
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

static bool dataset_read(Carry *carry, hid_t source, const char *path, Value *value) {
    return value_read_dataset(source, value, &carry->error) ||
           error_refuse(&carry->error, "cannot read %s for output.copy: %s; take it off that list",
                        path, hdf5_cause().text);
}

static void dataset_rewrite(Carry *carry, hid_t source, const char *path, bool has_references) {
    Value value = {0};
    if (dataset_read(carry, source, path, &value)) {
        // The new dataset is contiguous, so it cannot keep an unlimited axis.
        hsize_t lengths[H5S_MAX_RANK];
        int rank = H5Sget_simple_extent_dims(value.space, lengths, NULL);
        Twin *twin = NULL;
        if (carry_check(carry,
                        rank == 0 || (rank > 0 && H5Sset_extent_simple(value.space, rank, lengths,
                                                                       lengths) >= 0),
                        path) &&
            dataset_create(carry, path, &value, value.type, has_references ? NULL : value.data))
            twin = twin_add(carry, source, path, ROLE_COPY);
        if (twin)
            twin->awaits_contents = has_references;
    }
    value_free(&value);
}

void copy_finish(Carry *carry, const Twin *twin, hid_t target) {
    Value value = {0};
    if (dataset_read(carry, twin->source, twin->path, &value)) {
        if (references_translate(carry, twin->source, &value) > 0)
            warnings_add(carry->warnings,
                         "references in %s are made null: the output lacks their objects; to keep "
                         "them, add those to output.copy",
                         twin->path);
        carry_check(carry,
                    H5Dwrite(target, value.type, H5S_ALL, H5S_ALL, H5P_DEFAULT, value.data) >= 0,
                    twin->path);
    }
    value_free(&value);
}

static void object_copy_as_stored(Carry *carry, hid_t source, const char *path) {
    hid_t options = H5Pcreate(H5P_OBJECT_COPY);
    input_driver_hide_failures(true);
    if (carry_check(carry,
                    options >= 0 && H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG) >= 0 &&
                        H5Ocopy(source, ".", carry->output_file, path, options, H5P_DEFAULT) >= 0,
                    path))
        twin_add(carry, source, path, ROLE_COPY);
    input_driver_hide_failures(false);
    hdf5_release(options);
}

// H5Ocopy() frees a type twice when it fails among a dataset's values. So what it must decode, the
// chunks' index and values of variable length, is read first, and other failures are hidden from
// it.
static void dataset_copy_as_stored(Carry *carry, hid_t source, hid_t type, const char *path) {
    H5D_space_status_t status;
    Value value = {0};
    bool may_vary = H5Tdetect_class(type, H5T_VLEN) > 0 || H5Tdetect_class(type, H5T_STRING) > 0;
    if (carry_check(carry, H5Dget_space_status(source, &status) >= 0, path) &&
        (!may_vary || !dataset_is_small(source, type) || dataset_read(carry, source, path, &value)))
        object_copy_as_stored(carry, source, path);
    value_free(&value);
}

static void dataset_copy(Carry *carry, hid_t source, const char *path) {
    hid_t type = H5Dget_type(source);
    if (!carry_check(carry, type >= 0, path))
        return;
    References references = type_references(type);
    if (references == REFERENCES_OTHER)
        copy_leave_out(carry, path, "its kind of reference cannot be pointed into another file");
    else if (references == REFERENCES_NONE && !dataset_is_stored_elsewhere(source))
        dataset_copy_as_stored(carry, source, type, path);
    else if (dataset_is_small(source, type))
        dataset_rewrite(carry, source, path, references != REFERENCES_NONE);
    else
        copy_leave_out(carry, path,
                       "it is virtual, stored outside the file or made of references, and over 256 "
                       "MiB; give it a job of its own");
    hdf5_release(type);
}

// A group that is there already takes the copy's members in.
static void copy_merge(Carry *carry, hid_t source, const char *path, bool is_copied) {
    const Twin *holder = twin_at(carry, path);
    bool is_same = holder && object_is(source, holder);
    hid_t target = H5Gopen2(carry->output_file, path, H5P_DEFAULT);
    hdf5_release(target);
    if (target >= 0 && H5Iget_type(source) == H5I_GROUP) {
        Twin *twin = is_copied ? NULL : twin_add(carry, source, path, ROLE_COPY);
        if (twin)
            twin->skips_attributes = is_same;
    } else if (is_same && holder->is_changed) {
        copy_leave_out(carry, path, "it has moved with its axis instead");
    } else if (!is_same && !is_copied) {
        copy_leave_out(carry, path, "the output has another object of that name");
    }
}

// The members of a group are left for later: the list of twins is the queue.
static void object_copy(Carry *carry, hid_t source, const char *path) {
    Identity identity;
    if (!carry_check(carry, object_identify(source, &identity), path))
        return;
    const Twin *copy = twin_find_copy(carry, &identity);
    hid_t file = carry->output_file;
    if (!groups_make_way(carry, path))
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
        twin_add(carry, source, path, ROLE_COPY);
}

static bool path_lies_in_copies(Carry *carry, const char *path) {
    for (int i = 0; i < carry->spec->copy_count; i++) {
        const char *root = path_normalise(carry, carry->spec->copies[i]);
        size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
        if (strncmp(path, root, length) == 0 && (path[length] == '/' || path[length] == '\0'))
            return true;
    }
    return false;
}

typedef struct {
    Carry *carry;
    const Twin *group;
} Walk;

// An external link stays one, since it may lead to terabytes, but by a path that holds from
// anywhere.
static bool external_link_copy(Carry *carry, hid_t member, const char *value, size_t size,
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

// A soft link stays one if what it names is copied too, and nothing else has taken that name.
static bool soft_link_copy(const Walk *walk, hid_t member, const char *value, const char *path) {
    Carry *carry = walk->carry;
    const char *target = path_join(carry, walk->group->path, value);
    hid_t named = H5Oopen(carry->input_file, target, H5P_DEFAULT);
    Twin wanted;
    bool stays = object_identify(member, &wanted.identity) && object_is(named, &wanted) &&
                 path_lies_in_copies(carry, target) && !twin_at(carry, target);
    hdf5_release(named);
    return stays && carry_check(carry,
                                H5Lcreate_soft(value, carry->output_file, path, H5P_DEFAULT,
                                               H5P_DEFAULT) >= 0,
                                path);
}

// False where the object itself must be copied.
static bool link_copy(const Walk *walk, const char *name, const H5L_info_t *link, hid_t member,
                      const char *path) {
    char value[2 * PATH_MAX] = "";
    if (link->type == H5L_TYPE_HARD || link->u.val_size >= sizeof value ||
        H5Lget_val(walk->group->source, name, value, sizeof value, H5P_DEFAULT) < 0 ||
        !groups_make_way(walk->carry, path))
        return false;
    return link->type == H5L_TYPE_SOFT
               ? soft_link_copy(walk, member, value, path)
               : external_link_copy(walk->carry, member, value, link->u.val_size, path);
}

static herr_t member_copy(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    const Walk *walk = context;
    Carry *carry = walk->carry;
    const char *path = path_join(carry, walk->group->path, name);
    hid_t member = H5Oopen(group, name, H5P_DEFAULT);
    if (member < 0)
        copy_leave_out(carry, path, "it is a link to nothing that can be opened");
    else if (object_is(member, carry->result) && !path_exists(carry->output_file, path) &&
             !twin_find_copy(carry, &carry->result->identity))
        copy_leave_out(carry, path,
                       "it is the input volume itself; to have it, name it in output.copy");
    else if (!link_copy(walk, name, link, member, path))
        object_copy(carry, member, path);
    hdf5_release(member);
    return !carry_ok(carry);
}

static void members_copy(Carry *carry, const Twin *after) {
    for (const Twin *twin = after->next; twin && carry_ok(carry); twin = twin->next)
        if (twin->role == ROLE_COPY && H5Iget_type(twin->source) == H5I_GROUP)
            carry_check(carry,
                        H5Literate(twin->source, H5_INDEX_NAME, H5_ITER_INC, NULL, member_copy,
                                   &(Walk){carry, twin}) >= 0,
                        twin->path);
}

void copy_place(Carry *carry, hid_t source, const char *path) {
    const Twin *before = carry->newest;
    object_copy(carry, source, path);
    members_copy(carry, before);
}

void copies_place(Carry *carry) {
    const Twin *before = carry->newest;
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
