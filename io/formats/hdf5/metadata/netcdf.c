#include "io/formats/hdf5/metadata/netcdf.h"

#include "core/mosaic.h"
#include "io/formats/hdf5/metadata/conventions.h"
#include "io/formats/hdf5/metadata/copy.h"
#include "io/formats/hdf5/metadata/follow.h"
#include "io/formats/hdf5/netcdf_layout.h"

#include <inttypes.h>
#include <string.h>

// HDF5's own functions for scales read only texts of a fixed length.
static void fixed_text_put(const Attribute *owner, const char *name, const char *text) {
    Attribute attribute = *owner;
    attribute.name = name;
    hid_t type = H5Tcopy(H5T_C_S1);
    if (text && carry_check(owner->carry, type >= 0 && H5Tset_size(type, strlen(text) + 1) >= 0,
                            owner->pair->path))
        attribute_put(&attribute, type, text, 0);
    hdf5_release(type);
}

void netcdf_mark_placeholder(const Attribute *owner) {
    Carryover *carry = owner->carry;
    fixed_text_put(owner, "CLASS", "DIMENSION_SCALE");
    fixed_text_put(owner, "NAME",
                   arena_printf(&carry->arena, &carry->error, NETCDF_PLACEHOLDER "%10" PRId64,
                                owner->pair->samples.count));
    netcdf_write_number(owner);
}

// A new axis has the name that the job gives it, if any.
static const char *new_dimension_path(const Attribute *owner, int output_axis) {
    Carryover *carry = owner->carry;
    const char *group = path_parent(carry, owner->pair->path);
    const char *name = carry->recorded_axes ? carry->recorded_axes->axis[output_axis].name : "";
    return name[0] && !strpbrk(name, "/.")
               ? path_join(carry, group, name)
               : path_with_axis(carry, path_join(carry, group, "axis"), output_axis);
}

// A name that the input gives to something else is avoided, since that may yet be copied.
static bool placeholder_may_take(Carryover *carry, const char *path, bool is_own_name) {
    return !path_exists(carry->output_file, path) &&
           (is_own_name ? !path_is_reserved(carry, path) : !path_exists(carry->input_file, path));
}

ObjectPair *netcdf_place_placeholder(const Attribute *owner, int dimension, int output_axis,
                                     hid_t scale, const char *path) {
    Carryover *carry = owner->carry;
    hsize_t lengths[H5S_MAX_RANK];
    if (!carry_check(carry, dataset_lengths(owner->target, lengths) > dimension, owner->pair->path))
        return NULL;
    int64_t count = (int64_t)lengths[dimension];
    AxisSamples samples = output_axis < 0 ? (AxisSamples){.origin.step = 1, .source_count = count}
                                          : follower_samples(carry, output_axis);
    samples.count = count; // The edges of bins are one more than the result's voxels.
    hid_t source = scale >= 0 ? scale : carry->input;
    const char *own = path;
    for (path = own ? own : new_dimension_path(owner, output_axis); carry_ok(carry);
         path = path_with_axis(carry, path, AXES - carry->shape.rank + dimension)) {
        ObjectPair *pair = pair_at(carry, path);
        if (pair && pair->role == ROLE_PLACEHOLDER && (!own || object_is(source, pair)) &&
            samples_equal(&samples, &pair->samples))
            return pair;
        if (placeholder_may_take(carry, path, path == own))
            break;
    }
    follower_create(carry, path, scale, count, H5T_IEEE_F32BE, H5T_NATIVE_FLOAT, NULL);
    ObjectPair *pair = path_exists(carry->output_file, path) && carry_ok(carry)
                           ? pair_add(carry, source, path, ROLE_PLACEHOLDER)
                           : NULL;
    if (!pair)
        return NULL;
    pair->samples = samples;
    pair->is_changed = !netcdf_is_placeholder(scale) || !samples_are_unchanged(&samples) ||
                       dataset_is_placed(carry->spec->input, samples.origin.input_axis) ||
                       (samples.origin.input_axis == AXES - carry->input_rank &&
                        carry->spec->input->join == JOIN_CONCATENATE);
    return pair;
}

// Whether a pair is a dimension with the length and the order that its source had.
static bool pair_is_unchanged_dimension(const Carryover *carry, const ObjectPair *pair) {
    if (pair->role != ROLE_RESULT)
        return !pair->is_changed;
    return carry_keeps_places(carry) &&
           H5Aexists_by_name(carry->output_file, pair->path, "DIMENSION_LIST", H5P_DEFAULT) == 0;
}

// A variable can use only the dimensions of its own group and of those above it.
static ObjectPair *unchanged_find(const Attribute *owner, const Identity *scale, const char *path) {
    Carryover *carry = owner->carry;
    for (ObjectPair *pair = carry->first; pair; pair = pair->next)
        if (memcmp(scale, &pair->identity, sizeof *scale) == 0 &&
            pair_is_unchanged_dimension(carry, pair) &&
            (strcmp(pair->path, path) == 0 ||
             path_lies_in(owner->pair->path, path_parent(carry, pair->path))))
            return pair;
    return NULL;
}

ObjectPair *netcdf_place_unchanged(const Attribute *owner, hid_t scale, const char *path) {
    Carryover *carry = owner->carry;
    Identity identity;
    if (!carry_check(carry, object_identify(scale, &identity), path))
        return NULL;
    ObjectPair *found = unchanged_find(owner, &identity, path);
    if (found || (object_is(scale, carry->result) && carry->input_rank > 1))
        return found;
    const char *own = path;
    while (path && (path_exists(carry->output_file, path) ||
                    (path != own && path_exists(carry->input_file, path))))
        path = arena_printf(&carry->arena, &carry->error, "%s_input", path);
    if (!path)
        return NULL;
    if (path != own)
        warnings_add(carry->warnings,
                     "what has not followed the steps along the dimension %s uses %s instead, "
                     "which is as that was in the input",
                     own, path);
    copy_place(carry, scale, path);
    return pair_find_copy(carry, &identity);
}

static int dimension_number(Carryover *carry, ObjectPair *dimension) {
    if (dimension->netcdf_ordinal == 0)
        dimension->netcdf_ordinal = ++carry->netcdf_dimensions;
    return dimension->netcdf_ordinal - 1;
}

static void numbers_put(const Attribute *owner, const char *name, const int *numbers, int count) {
    Attribute attribute = *owner;
    attribute.name = name;
    attribute_put(&attribute, H5T_NATIVE_INT, numbers, (size_t)count);
}

// Scales that h5py made have no numbers, and need none. But a dimension without one could be given
// that of another, so if any has one, all must.
static bool file_has_numbers(const Carryover *carry, hid_t source) {
    return carry->netcdf_dimensions > 0 || H5Aexists(source, NETCDF_NUMBER) > 0 ||
           H5Aexists(source, NETCDF_NUMBERS) > 0 ||
           H5Aexists(carry->input_file, "_NCProperties") > 0;
}

void netcdf_write_number(const Attribute *owner) {
    if (file_has_numbers(owner->carry, owner->pair->source))
        numbers_put(owner, NETCDF_NUMBER, &(int){dimension_number(owner->carry, owner->pair)}, 0);
}

void netcdf_write_numbers(const Attribute *owner, ObjectPair *const *dimensions, int rank) {
    Carryover *carry = owner->carry;
    bool has_numbers = file_has_numbers(carry, owner->pair->source);
    for (int i = 0; i < rank; i++)
        has_numbers |= file_has_numbers(carry, dimensions[i]->source);
    // A dimension of several axes can name the others only by their numbers.
    if (!has_numbers && !(rank > 1 && dimensions[0] == owner->pair))
        return;
    int numbers[H5S_MAX_RANK];
    for (int i = 0; i < rank; i++)
        numbers[i] = dimension_number(carry, dimensions[i]);
    numbers_put(owner, NETCDF_NUMBERS, numbers, rank);
    if (owner->pair->role == ROLE_RESULT && carry->type == DTYPE_F16)
        warnings_add(carry->warnings,
                     "netCDF has no float16, so its readers cannot read %s; for them, set "
                     "output.dtype = \"float32\"",
                     owner->pair->path);
}

// The mark of the classic model makes readers pass over groups, and rules out the newer types.
void netcdf_carry_classic(const Attribute *attribute) {
    Carryover *carry = attribute->carry;
    if (strcmp(path_parent(carry, carry->result->path), "/") == 0 && dtype_is_signed(carry->type) &&
        carry->type != DTYPE_I64)
        attribute_keep(attribute);
    else
        attribute_drop(attribute, "netCDF's classic model has no groups, and no unsigned or 64-bit "
                                  "integers");
}
