#include "io/formats/hdf5/metadata/members.h"

#include "io/formats/hdf5/meaning_attributes.h"
#include "io/formats/hdf5/opening.h"

#include <stdlib.h>
#include <string.h>

static const Member *later_members(const Carryover *carry) {
    return carry->spec->input->members ? carry->spec->input->members->next : NULL;
}

// The file stays open for as long as the object does.
static hid_t member_open(const Member *member, const char *path) {
    hid_t file = hdf5_open_to_read(member->file, &(Error){0});
    hid_t object = file < 0 ? file : H5Oopen(file, path, H5P_DEFAULT);
    hdf5_release(file);
    return object;
}

// Opens a member's version of the dataset that has `path` in the output. One that lies beside the
// result is first looked for beside the member's own dataset.
static hid_t member_open_counterpart(Carryover *carry, const Member *member, const char *path) {
    if (strcmp(path_parent(carry, path), path_parent(carry, carry->result->path)) == 0) {
        const char *group = path_parent(carry, path_normalise(carry, member->dataset));
        hid_t beside = member_open(member, path_join(carry, group, basename(path)));
        if (beside >= 0)
            return beside;
    }
    return member_open(member, path);
}

// Fails unless the dataset has the first member's `type`, since a conversion could round or
// saturate.
static bool member_read(Carryover *carry, const Member *member, const char *path, hid_t type,
                        int64_t length, char *into) {
    hid_t dataset = member_open_counterpart(carry, member, path);
    hid_t stored = dataset_length_1d(dataset) == length ? H5Dget_type(dataset) : H5I_INVALID_HID;
    bool read = stored >= 0 && H5Tequal(stored, type) > 0 &&
                H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, into) >= 0;
    hdf5_release(stored);
    hdf5_release(dataset);
    return read;
}

static bool value_holds_numbers(const Hdf5Value *value) {
    DType type;
    LabelKind label;
    return hdf5_classify_type(value->type, &type, &label);
}

static const Meaning *member_meanings(Carryover *carry, const Member *member, const char *path,
                                      bool *exists) {
    const Meaning *list = NULL;
    hid_t dataset = member_open_counterpart(carry, member, path);
    *exists = dataset >= 0 && meaning_attributes_read(dataset, &list, &carry->arena, &carry->error);
    hdf5_release(dataset);
    return list;
}

// Time, say, may count from another date in each member.
static void members_compare_meanings(Carryover *carry, const char *path) {
    bool exists = false;
    const Member *member = later_members(carry);
    const Meaning *reported = NULL;
    const Meaning *first =
        member ? member_meanings(carry, carry->spec->input->members, path, &exists) : NULL;
    for (member = exists ? member : NULL; member && carry_ok(carry); member = member->next) {
        const Meaning *other = member_meanings(carry, member, path, &exists);
        const char *name;
        while (exists && (name = meanings_next_difference(first, other, &reported, &carry->arena,
                                                          &carry->error)))
            warnings_add(carry->warnings,
                         "attribute '%s' of the axis dataset %s is that of the join's first "
                         "member, and differs for %s in '%s'; no values are converted",
                         name, path, member->dataset, member->file);
    }
}

bool members_concatenate(Carryover *carry, const char *path, Hdf5Value *value) {
    const DatasetInfo *input = carry->spec->input;
    hsize_t total = (hsize_t)input->shape.length[AXES - input->shape.rank];
    if (!value_holds_numbers(value) || (int64_t)value->count != input->members->length)
        return false;
    char *all = memory_new(total, value->size, &carry->error), *end = all;
    bool read = all != NULL;
    for (const Member *member = input->members; read && member; member = member->next) {
        read = member_read(carry, member, path, value->type, member->length, end);
        end += (size_t)member->length * value->size;
    }
    // If the input is a link, `value` may have come from beside its target. It can then differ from
    // what was just read for the first member, and the rest would not continue it.
    if (!read || memcmp(all, value->data, value->count * value->size) != 0 ||
        H5Sset_extent_simple(value->space, 1, &total, NULL) < 0) {
        free(all);
        return false;
    }
    free(value->data);
    value->data = all;
    value->count = total;
    members_compare_meanings(carry, path);
    return true;
}

void members_compare_dataset(Carryover *carry, const char *path, const Hdf5Value *value) {
    members_compare_meanings(carry, path);
    const Member *member = later_members(carry);
    char *other = member && value_holds_numbers(value)
                      ? arena_new(&carry->arena, value->count, value->size, &carry->error)
                      : NULL;
    for (; other && member; member = member->next) {
        if (member_read(carry, member, path, value->type, (int64_t)value->count, other) &&
            memcmp(other, value->data, value->count * value->size) != 0) {
            warnings_add(carry->warnings,
                         "the axis dataset %s is that of the join's first member, and %s in '%s' "
                         "has other values; check that the members belong together",
                         path, member->dataset, member->file);
            return;
        }
    }
}
