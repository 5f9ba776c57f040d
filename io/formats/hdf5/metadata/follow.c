#include "io/formats/hdf5/metadata/follow.h"

#include "core/mosaic.h"
#include "io/formats/hdf5/metadata/groups.h"
#include "io/formats/hdf5/metadata/members.h"
#include "io/formats/hdf5/netcdf_layout.h"

#include <math.h>
#include <string.h>

// The entries in a chunk of an unlimited dataset.
enum { RECORDS_PER_CHUNK = 512 };

// A follower on its way to the output.
typedef struct {
    Carryover *carry;
    hid_t source;
    const char *path;
    AxisSamples samples;
    int64_t length; // The entries that `value` holds.
    Hdf5Value value;
} Move;

AxisSamples follower_samples(const Carryover *carry, int output_axis) {
    const AxisOrigin *origin = &carry->spec->lineage->origin[output_axis];
    int64_t count = carry->shape.length[output_axis];
    if (origin->input_axis < 0)
        return (AxisSamples){.origin.input_axis = -1, .count = count};
    return (AxisSamples){*origin, count, carry->spec->input->shape.length[origin->input_axis]};
}

static hid_t follower_dataset_create(Carryover *carry, const char *path, hid_t like, int64_t count,
                                     hid_t type, bool is_blank) {
    hsize_t lengths[H5S_MAX_RANK], most[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    int rank = is_blank ? 1 : (int)max_i64(dataset_lengths(like, lengths), 1);
    lengths[0] = (hsize_t)count;
    for (int axis = 0; axis < rank; axis++)
        most[axis] = chunk[axis] = lengths[axis];
    bool is_unlimited = netcdf_is_unlimited(like);
    if (is_unlimited) {
        most[0] = H5S_UNLIMITED;
        chunk[0] = (hsize_t)min_i64(count, RECORDS_PER_CHUNK);
    }
    hid_t space = H5Screate_simple(rank, lengths, most), creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t dataset = H5I_INVALID_HID;
    if (space >= 0 && creation >= 0 &&
        (!is_unlimited || H5Pset_chunk(creation, rank, chunk) >= 0) &&
        (!is_blank || H5Pset_fill_value(creation, H5T_NATIVE_FLOAT, &(float){NAN}) >= 0))
        dataset =
            H5Dcreate2(carry->output_file, path, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    carry_check(carry, dataset >= 0, path);
    hdf5_release(creation);
    hdf5_release(space);
    return dataset;
}

void follower_create(Carryover *carry, const char *path, hid_t like, int64_t count, hid_t type,
                     hid_t memory_type, const void *data) {
    hid_t dataset = groups_create_above(carry, path)
                        ? follower_dataset_create(carry, path, like, count, type, !data)
                        : H5I_INVALID_HID;
    if (dataset < 0)
        return;
    if (data)
        carry_check(carry, H5Dwrite(dataset, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data) >= 0,
                    path);
    carry_check(carry, H5Dclose(dataset) >= 0, path);
}

static void entries_gather(const Move *move) {
    Carryover *carry = move->carry;
    const Hdf5Value *value = &move->value;
    size_t size = value->size * (value->count / (size_t)move->length);
    char *moved = arena_new(&carry->arena, (size_t)move->samples.count, size, &carry->error);
    for (int64_t i = 0; moved && i < move->samples.count; i++)
        memcpy(moved + (size_t)i * size,
               value->data + (size_t)sample_entry(&move->samples, i) * size, size);
    if (moved)
        follower_create(carry, move->path, move->source, move->samples.count, value->type,
                        value->type, moved);
}

// A converted copy of `count` numbers, or NULL after a failure.
static void *numbers_convert(const Move *move, const void *numbers, int64_t count, hid_t from,
                             hid_t to) {
    Carryover *carry = move->carry;
    void *copy = numbers
                     ? arena_new(&carry->arena, (size_t)count, sizeof(long double), &carry->error)
                     : NULL;
    if (!copy)
        return NULL;
    memcpy(copy, numbers, (size_t)count * H5Tget_size(from));
    bool converted = H5Tconvert(from, to, (size_t)count, copy, NULL, H5P_DEFAULT) >= 0;
    return carry_check(carry, converted, move->path) ? copy : NULL;
}

// Whether some entries are not the positions that they seem to be: marks of a missing value, or
// unsigned numbers that are stored as negative ones. 9.97e36 is netCDF's default mark.
static bool numbers_mislead(const Move *move, const long double *numbers) {
    double marks[] = {0x1.ep122, NAN, NAN};
    attribute_numbers(move->source, "_FillValue", &marks[1], 1);
    attribute_numbers(move->source, "missing_value", &marks[2], 1);
    bool is_unsigned = H5Aexists(move->source, "_Unsigned") > 0, misleads = false;
    for (int64_t i = 0; i < move->samples.source_count; i++) {
        misleads |= is_unsigned && numbers[i] < 0;
        for (int mark = 0; mark < COUNT_OF(marks); mark++)
            misleads |= (double)numbers[i] == marks[mark];
    }
    return misleads;
}

// Writes the values in `type`, unless that would spoil them. `stored` is its form in the file.
static bool values_write_as(const Move *move, const AxisValues *values, DType type, hid_t stored) {
    int64_t count = move->samples.count;
    hid_t native = hdf5_type_of(type);
    void *narrow = numbers_convert(move, values->moved, count, H5T_NATIVE_LDOUBLE, native);
    const long double *wide = numbers_convert(move, narrow, count, native, H5T_NATIVE_LDOUBLE);
    if (!wide || !samples_survive(&move->samples, values, wide))
        return false;
    follower_create(move->carry, move->path, move->source, count, stored, native, narrow);
    return true;
}

// This and the later functions that return a text return NULL when they succeed, and otherwise the
// reason, for a warning.
static const char *entries_interpolate(const Move *move) {
    Carryover *carry = move->carry;
    const Hdf5Value *value = &move->value;
    DType type;
    LabelKind label;
    if (!hdf5_classify_type(value->type, &type, &label) || label != LABEL_NONE ||
        (int64_t)value->count != move->length)
        return "it is no list of numbers, and the steps resample or extend its axis";
    hid_t native = hdf5_type_of(type);
    const void *numbers = numbers_convert(move, value->data, move->length, value->type, native);
    AxisValues values = {
        .known = numbers_convert(move, numbers, move->length, native, H5T_NATIVE_LDOUBLE),
        .are_integers = !dtype_is_float(type),
        .moved = arena_new(&carry->arena, (size_t)move->samples.count, sizeof(long double),
                           &carry->error)};
    if (!values.known || !values.moved)
        return "it cannot be read";
    if (numbers_mislead(move, values.known))
        return "it has missing or wrapped values, and the steps resample or extend its axis";
    const char *obstacle = samples_interpolate(&move->samples, &values);
    if (obstacle)
        return obstacle;
    bool may_keep_type = !values.are_integers || values.are_whole;
    if ((may_keep_type && values_write_as(move, &values, type, value->type)) ||
        values_write_as(move, &values, DTYPE_F64, H5T_NATIVE_DOUBLE))
        return NULL;
    return "neither its type nor float64 can hold its values at the new places";
}

static const char *entries_read(Move *move) {
    Carryover *carry = move->carry;
    if (!hdf5_value_read_dataset(move->source, &move->value, &carry->error))
        return "it cannot be read";
    if (type_references(move->value.type) != REFERENCES_NONE)
        return "it holds references";
    if (move->length >= move->samples.source_count) {
        members_compare_dataset(carry, move->path, &move->value);
        return NULL;
    }
    move->length = move->samples.source_count;
    return members_concatenate(carry, move->path, &move->value)
               ? NULL
               : "it does not cover all of the joined input, and not every member has its own "
                 "numbers of that name and type";
}

static const char *entries_write(Move *move) {
    const char *obstacle = entries_read(move);
    if (!obstacle && samples_are_entries(&move->samples))
        entries_gather(move);
    else if (!obstacle)
        obstacle = entries_interpolate(move);
    hdf5_value_free(&move->value);
    return obstacle;
}

static bool axis_is_concatenated(const DatasetInfo *input, int input_axis) {
    return input->join == JOIN_CONCATENATE && input_axis == AXES - input->shape.rank;
}

bool follower_spans(const DatasetInfo *input, int input_axis, int64_t length) {
    return length == input->shape.length[input_axis] ||
           (axis_is_concatenated(input, input_axis) && length == input->members->length);
}

bool path_is_reserved(Carryover *carry, const char *path) {
    for (int i = 0; i < carry->spec->copy_count; i++)
        if (strcmp(path_normalise(carry, carry->spec->copies[i]), path) == 0)
            return true;
    return false;
}

bool follower_fits(Carryover *carry, hid_t source, int input_axis, const char *path) {
    int axis = carry_output_axis(carry, input_axis);
    if (axis < 0)
        return true;
    AxisSamples samples = follower_samples(carry, axis);
    const ObjectPair *pair = pair_at(carry, path);
    if (!pair)
        return !path_exists(carry->output_file, path) &&
               (samples_are_unchanged(&samples) || !path_is_reserved(carry, path));
    return pair->role == ROLE_FOLLOWER && object_is(source, pair) &&
           samples_equal(&samples, &pair->samples);
}

const char *follower_choose_path(Carryover *carry, hid_t source, int input_axis, const char *path) {
    const char *wanted = path;
    while (carry_ok(carry) && (!follower_fits(carry, source, input_axis, path) ||
                               (path != wanted && path_exists(carry->input_file, path))))
        path = path_with_axis(carry, path, carry_output_axis(carry, input_axis));
    return path;
}

// The entries of a dataset that can follow an axis, or -1. A single value is one entry. A netCDF
// variable that is named after its first dimension, such as a list of names, has a row for each.
static int64_t entries_count(hid_t source) {
    hsize_t lengths[H5S_MAX_RANK] = {1};
    int rank = dataset_lengths(source, lengths);
    return rank == 0 || rank == 1 || (rank > 1 && netcdf_is_numbered_dimension(source))
               ? (int64_t)lengths[0]
               : -1;
}

// Decides which entries belong to which voxels. The variables along an unlimited dimension may have
// different lengths, and all start at its first record. Elsewhere, one entry more than there are
// voxels makes them the edges of bins, as NeXus allows.
static bool move_align(Move *move) {
    const DatasetInfo *input = move->carry->spec->input;
    AxisSamples *samples = &move->samples;
    if (follower_spans(input, samples->origin.input_axis, move->length))
        return true;
    if (netcdf_is_unlimited(move->source)) {
        samples->source_count = min_i64(samples->source_count, move->length);
        return !axis_is_concatenated(input, samples->origin.input_axis) &&
               (move->length > samples->source_count || samples_are_entries(samples));
    }
    if (move->length != samples->source_count + 1 || samples->origin.positions)
        return false;
    samples_take_edges(samples);
    return true;
}

static const char *follower_write(Carryover *carry, hid_t source, int axis, const char *path) {
    const AxisSamples samples = follower_samples(carry, axis);
    const int64_t length = entries_count(source);
    Move move = {carry, source, path, samples, .length = length};
    if (dataset_is_placed(carry->spec->input, samples.origin.input_axis))
        return "it is for one tile, and the mosaic places the tiles along its axis";
    if (length < 1 || !move_align(&move))
        return "it is not a 1D dataset as long as its axis";
    const char *obstacle = entries_write(&move);
    if (obstacle)
        return obstacle;
    if (!path_exists(carry->output_file, path))
        return "a dataset of the output has the name of a group above it";
    ObjectPair *pair = pair_add(carry, source, path, ROLE_FOLLOWER);
    if (pair) {
        pair->output_axis = axis;
        pair->samples = samples;
        pair->is_changed = !samples_are_unchanged(&move.samples) || move.samples.count != length;
    }
    return NULL;
}

ObjectPair *follower_place(Carryover *carry, hid_t source, int input_axis, const char *path) {
    int axis = carry_output_axis(carry, input_axis);
    const char *obstacle = NULL;
    if (axis < 0)
        obstacle = "the steps remove its axis or mix it with another";
    else if (!follower_fits(carry, source, input_axis, path))
        obstacle = "the result or an entry of output.copy has that name";
    else if (!pair_at(carry, path))
        obstacle = follower_write(carry, source, axis, path);
    if (obstacle && carry_ok(carry))
        warnings_add(carry->warnings, "the axis dataset %s is dropped: %s", path, obstacle);
    return obstacle ? NULL : pair_at(carry, path);
}
