#include "io/formats/hdf5/metadata/carry.h"

#include <search.h>
#include <string.h>

void carry_fail(Carry *carry, const char *path, const char *cause) {
    error_set(&carry->error, STATUS_FAILED, "cannot write the metadata of %s: %s", path, cause);
}

bool carry_check(Carry *carry, bool succeeded, const char *path) {
    if (!succeeded)
        carry_fail(carry, path, hdf5_cause().text);
    return succeeded;
}

const char *path_normalise(Carry *carry, const char *path) {
    const char *clean = hdf5_normalise(path, &carry->arena, &carry->error);
    return clean ? clean : "";
}

const char *path_join(Carry *carry, const char *group, const char *name) {
    const char *path = arena_printf(&carry->arena, &carry->error, "%s/%s", group, name);
    return path ? path_normalise(carry, name[0] == '/' ? name : path) : "";
}

const char *path_parent(Carry *carry, const char *path) {
    int length = (int)(basename(path) - path) - 1;
    const char *parent =
        length > 0 ? arena_printf(&carry->arena, &carry->error, "%.*s", length, path) : "/";
    return parent ? parent : "";
}

bool path_exists(hid_t location, const char *path) {
    return H5Oexists_by_name(location, path, H5P_DEFAULT) > 0;
}

int carry_output_axis(const Carry *carry, int input_axis) {
    for (int axis = AXES - carry->shape.rank; axis < AXES; axis++)
        if (carry->spec->lineage->origin[axis].input_axis == input_axis)
            return axis;
    return -1;
}

// Whether an output axis holds all of its input axis, forwards (1) or backwards (-1).
static bool axis_is_whole(const Carry *carry, int axis, int direction) {
    const AxisOrigin *origin = &carry->spec->lineage->origin[axis];
    int64_t length = carry->shape.length[axis];
    return origin->input_axis >= 0 && !origin->positions &&
           length == carry->spec->input->shape.length[origin->input_axis] &&
           origin->first == (direction > 0 ? 0 : (double)length - 1) &&
           (origin->step == direction || length == 1);
}

bool carry_keeps_places(const Carry *carry) {
    bool kept = carry->shape.rank == carry->source_rank && carry->spec->input->join == JOIN_NONE;
    for (int axis = AXES - carry->shape.rank; axis < AXES; axis++)
        kept &= carry_output_axis(carry, axis) == axis && axis_is_whole(carry, axis, 1);
    return kept;
}

bool carry_keeps_extent(const Carry *carry) {
    bool kept = carry->shape.rank == carry->source_rank && carry->spec->input->join == JOIN_NONE;
    for (int axis = AXES - carry->shape.rank; axis < AXES; axis++)
        kept &= axis_is_whole(carry, axis, 1) || axis_is_whole(carry, axis, -1);
    return kept;
}

static int identity_compare(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Identity));
}

bool object_is(hid_t object, const Twin *twin) {
    Identity identity;
    return object >= 0 && object_identify(object, &identity) &&
           identity_compare(&identity, &twin->identity) == 0;
}

Twin *twin_add(Carry *carry, hid_t source, const char *path, Role role) {
    Twin *twin = arena_new(&carry->arena, 1, sizeof *twin, &carry->error);
    if (!twin ||
        !carry_check(carry, object_identify(source, &twin->identity) && H5Iinc_ref(source) >= 0,
                     path))
        return NULL;
    twin->source = source;
    twin->path = path;
    twin->role = role;
    *(carry->newest ? &carry->newest->next : &carry->result) = twin;
    carry->newest = twin;
    if (role == ROLE_COPY && !tsearch(twin, &carry->copies, identity_compare))
        carry_fail(carry, path, "out of host memory; copy less, or ask for more memory");
    return twin;
}

Twin *twin_at(const Carry *carry, const char *path) {
    for (Twin *twin = carry->result; twin; twin = twin->next)
        if (twin->role != ROLE_COPY && strcmp(twin->path, path) == 0)
            return twin;
    return NULL;
}

Twin *twin_find_copy(const Carry *carry, const Identity *identity) {
    Twin **found = (Twin **)tfind(identity, &carry->copies, identity_compare);
    return found ? *found : NULL;
}

Twin *twin_find_successor(const Carry *carry, const Identity *identity) {
    Twin *twin = twin_find_copy(carry, identity);
    for (Twin *other = carry->result; other && !twin; other = other->next)
        if (identity_compare(identity, &other->identity) == 0)
            twin = other;
    return twin;
}

// The twins themselves are in the arena.
static void twin_forget(void *twin) {
    (void)twin;
}

void twins_free(Carry *carry) {
    tdestroy(carry->copies, twin_forget);
    for (Twin *twin = carry->result; twin; twin = twin->next)
        hdf5_release(twin->source);
}

typedef struct {
    Carry *carry;
    Identity target;
    int64_t lost;
} Translation;

static void reference_translate(hobj_ref_t *reference, void *context) {
    Translation *translation = context;
    Carry *carry = translation->carry;
    if (*reference == 0)
        return;
    translation->target.address = *reference;
    const Twin *twin = twin_find_successor(carry, &translation->target);
    *reference = 0;
    if (twin)
        carry_check(carry,
                    H5Rcreate(reference, carry->output_file, twin->path, H5R_OBJECT, -1) >= 0,
                    twin->path);
    else
        translation->lost++;
}

int64_t references_translate(Carry *carry, hid_t source, Value *value) {
    Translation translation = {.carry = carry};
    carry_check(carry,
                object_identify(source, &translation.target) &&
                    value_visit_references(value, reference_translate, &translation),
                "a reference");
    return translation.lost;
}

bool dataset_create(Carry *carry, const char *path, const Value *value, hid_t memory_type,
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
