#include "io/formats/hdf5/metadata/carry.h"

#include <search.h>
#include <string.h>

void carry_fail(Carryover *carry, const char *path, const char *cause) {
    error_set(&carry->error, STATUS_FAILED, "cannot write the metadata of %s: %s", path, cause);
}

bool carry_check(Carryover *carry, bool succeeded, const char *path) {
    if (!succeeded)
        carry_fail(carry, path, hdf5_cause().text);
    return succeeded;
}

const char *path_normalise(Carryover *carry, const char *path) {
    const char *clean = hdf5_normalise(path, &carry->arena, &carry->error);
    return clean ? clean : "";
}

const char *path_join(Carryover *carry, const char *group, const char *name) {
    const char *path = arena_printf(&carry->arena, &carry->error, "%s/%s", group, name);
    return path ? path_normalise(carry, name[0] == '/' ? name : path) : "";
}

const char *path_parent(Carryover *carry, const char *path) {
    int length = (int)(basename(path) - path) - 1;
    const char *parent =
        length > 0 ? arena_printf(&carry->arena, &carry->error, "%.*s", length, path) : "/";
    return parent ? parent : "";
}

const char *path_with_axis(Carryover *carry, const char *path, int output_axis) {
    const char *longer = arena_printf(&carry->arena, &carry->error, "%s_%d", path,
                                      output_axis - (AXES - carry->shape.rank));
    return longer ? longer : "";
}

bool path_lies_in(const char *path, const char *group) {
    size_t length = strcmp(group, "/") == 0 ? 0 : strlen(group);
    return strncmp(path, group, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

bool path_lies_in_copies(Carryover *carry, const char *path) {
    for (int i = 0; i < carry->spec->copy_count; i++)
        if (path_lies_in(path, path_normalise(carry, carry->spec->copies[i])))
            return true;
    return false;
}

bool path_exists(hid_t location, const char *path) {
    return H5Oexists_by_name(location, path, H5P_DEFAULT) > 0;
}

int carry_output_axis(const Carryover *carry, int input_axis) {
    for (int axis = AXES - carry->shape.rank; axis < AXES; axis++)
        if (carry->spec->lineage->origin[axis].input_axis == input_axis)
            return axis;
    return -1;
}

// Each input axis is named by a digit here, and the model of axes moves those names.
int carry_naming_axis(const Carryover *carry, int output_axis) {
    Axes input = {0};
    for (int axis = 0; axis < AXES; axis++)
        input.axis[axis].name[0] = (char)('0' + axis);
    Axes moved = lineage_move_axes(carry->spec->lineage, &input, &carry->shape);
    char digit = moved.axis[output_axis].name[0];
    return digit ? digit - '0' : -1;
}

// Whether an output axis holds all of its input axis, forwards (1) or backwards (-1).
static bool axis_is_whole(const Carryover *carry, int axis, int direction) {
    const AxisOrigin *origin = &carry->spec->lineage->origin[axis];
    int64_t length = carry->shape.length[axis];
    return origin->input_axis >= 0 && !origin->positions &&
           length == carry->spec->input->shape.length[origin->input_axis] &&
           origin->first == (direction > 0 ? 0 : (double)length - 1) &&
           (origin->step == direction || length == 1);
}

bool carry_keeps_places(const Carryover *carry) {
    bool kept = carry->shape.rank == carry->input_rank && carry->spec->input->join == JOIN_NONE;
    for (int axis = AXES - carry->shape.rank; axis < AXES; axis++)
        kept &= carry_output_axis(carry, axis) == axis && axis_is_whole(carry, axis, 1);
    return kept;
}

bool carry_keeps_extent(const Carryover *carry) {
    bool kept = carry->shape.rank == carry->input_rank && carry->spec->input->join == JOIN_NONE;
    for (int axis = AXES - carry->shape.rank; axis < AXES; axis++)
        kept &= axis_is_whole(carry, axis, 1) || axis_is_whole(carry, axis, -1);
    return kept;
}

static int identity_compare(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Identity));
}

bool object_is(hid_t object, const ObjectPair *pair) {
    Identity identity;
    return object >= 0 && object_identify(object, &identity) &&
           identity_compare(&identity, &pair->identity) == 0;
}

static int path_compare(const void *a, const void *b) {
    return strcmp(((const ObjectPair *)a)->path, ((const ObjectPair *)b)->path);
}

// A pair cannot be its own key here, since a result's identity may change as it is opened again.
typedef struct {
    Identity identity;
    ObjectPair *pair;
} SourceEntry;

// Where pairs have the same key, the first of them stays.
static bool pair_index(Carryover *carry, ObjectPair *pair) {
    if (pair->role == ROLE_COPY)
        return tsearch(pair, &carry->copies, identity_compare) != NULL;
    SourceEntry *entry = arena_new(&carry->arena, 1, sizeof *entry, &carry->error);
    if (entry)
        *entry = (SourceEntry){pair->identity, pair};
    return entry && tsearch(entry, &carry->sources, identity_compare) &&
           tsearch(pair, &carry->paths, path_compare);
}

ObjectPair *pair_add(Carryover *carry, hid_t source, const char *path, PairRole role) {
    ObjectPair *pair = arena_new(&carry->arena, 1, sizeof *pair, &carry->error);
    if (!pair ||
        !carry_check(carry, object_identify(source, &pair->identity) && H5Iinc_ref(source) >= 0,
                     path))
        return NULL;
    pair->source = source;
    pair->path = path;
    pair->role = role;
    pair->result = role == ROLE_RESULT ? pair : carry->result;
    *(carry->newest ? &carry->newest->next : &carry->first) = pair;
    carry->newest = pair;
    if (!pair_index(carry, pair))
        carry_fail(carry, path, "out of host memory; copy less, or ask for more memory");
    return pair;
}

void result_add(Carryover *carry, const ArraySpec *array, bool records_axes) {
    hid_t input = H5Dopen2(carry->input_file, array->metadata->input->dataset, H5P_DEFAULT);
    ObjectPair *result =
        carry_check(carry, input >= 0, array->dataset)
            ? pair_add(carry, input, path_normalise(carry, array->dataset), ROLE_RESULT)
            : NULL;
    hdf5_release(input);
    if (!result)
        return;
    result->array = array;
    result->records_axes = records_axes;
    carry_turn_to(carry, result);
}

// HDF5 numbers a file anew each time that it opens it, so the identity is taken again.
static bool result_open(const Carryover *carry, ObjectPair *result) {
    if (result->source >= 0)
        return true;
    result->source = H5Dopen2(carry->input_file, carry->input_path, H5P_DEFAULT);
    return result->source >= 0 && object_identify(result->source, &result->identity);
}

bool carry_turn_to(Carryover *carry, ObjectPair *result) {
    if (!carry_ok(carry) || result == carry->result)
        return carry_ok(carry);
    if (carry->result) {
        hdf5_release(carry->result->source);
        carry->result->source = H5I_INVALID_HID;
    }
    const ArraySpec *array = result->array;
    const DatasetInfo *input = array->metadata->input;
    carry->result = result;
    carry->spec = array->metadata;
    carry->input_rank = input->shape.rank - (input->join == JOIN_STACK);
    carry->input_path = path_normalise(carry, input->dataset);
    carry->shape = array->shape;
    carry->type = array->type;
    carry->recorded_axes = result->records_axes ? &array->axes : NULL;
    carry_check(carry, result_open(carry, result), result->path);
    carry->input = result->source;
    return carry_ok(carry);
}

ObjectPair *pair_at(const Carryover *carry, const char *path) {
    ObjectPair **found =
        (ObjectPair **)tfind(&(ObjectPair){.path = path}, &carry->paths, path_compare);
    return found ? *found : NULL;
}

ObjectPair *pair_find_copy(const Carryover *carry, const Identity *identity) {
    ObjectPair **found = (ObjectPair **)tfind(identity, &carry->copies, identity_compare);
    return found ? *found : NULL;
}

ObjectPair *pair_find_for_reference(const Carryover *carry, const Identity *identity) {
    ObjectPair *pair = pair_find_copy(carry, identity);
    if (!pair && identity_compare(identity, &carry->result->identity) == 0)
        return carry->result;
    SourceEntry **found = (SourceEntry **)tfind(identity, &carry->sources, identity_compare);
    return pair || !found ? pair : (*found)->pair;
}

// tdestroy() calls this for each pair. There is nothing to free, since pairs live in the arena.
static void pair_forget(void *pair) {
    (void)pair;
}

void pairs_free(Carryover *carry) {
    tdestroy(carry->copies, pair_forget);
    tdestroy(carry->paths, pair_forget);
    tdestroy(carry->sources, pair_forget);
    for (ObjectPair *pair = carry->first; pair; pair = pair->next)
        hdf5_release(pair->source);
}

typedef struct {
    Carryover *carry;
    Identity target;
    int64_t lost;
} ReferenceTranslation;

static void reference_translate(hobj_ref_t *reference, void *context) {
    ReferenceTranslation *translation = context;
    Carryover *carry = translation->carry;
    if (*reference == 0)
        return;
    translation->target.address = *reference;
    const ObjectPair *pair = pair_find_for_reference(carry, &translation->target);
    *reference = 0;
    if (pair)
        carry_check(carry,
                    H5Rcreate(reference, carry->output_file, pair->path, H5R_OBJECT, -1) >= 0,
                    pair->path);
    else
        translation->lost++;
}

int64_t references_translate(Carryover *carry, hid_t source, Hdf5Value *value) {
    ReferenceTranslation translation = {.carry = carry};
    carry_check(carry,
                object_identify(source, &translation.target) &&
                    hdf5_value_visit_references(value, reference_translate, &translation),
                "a reference");
    return translation.lost;
}

int dataset_lengths(hid_t object, hsize_t lengths[H5S_MAX_RANK]) {
    hid_t space = H5Iget_type(object) == H5I_DATASET ? H5Dget_space(object) : H5I_INVALID_HID;
    bool has_values = space >= 0 && H5Sget_simple_extent_type(space) != H5S_NULL;
    int rank = has_values ? H5Sget_simple_extent_dims(space, lengths, NULL) : -1;
    hdf5_release(space);
    return rank;
}

int64_t dataset_length_1d(hid_t object) {
    hsize_t lengths[H5S_MAX_RANK];
    return dataset_lengths(object, lengths) == 1 ? (int64_t)lengths[0] : -1;
}

bool dataset_create(Carryover *carry, const char *path, const Hdf5Value *value, hid_t memory_type,
                    const void *data) {
    hid_t dataset = H5Dcreate2(carry->output_file, path, value->type, value->space, H5P_DEFAULT,
                               H5P_DEFAULT, H5P_DEFAULT);
    if (carry_check(carry, dataset >= 0, path)) {
        if (data)
            carry_check(carry,
                        H5Dwrite(dataset, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0,
                        path);
        carry_check(carry, H5Dclose(dataset) >= 0, path);
    }
    return carry_ok(carry);
}
