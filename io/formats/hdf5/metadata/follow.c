#include "io/formats/hdf5/metadata/follow.h"

#include "io/formats/hdf5/metadata/groups.h"
#include "io/formats/hdf5/metadata/members.h"

#include <math.h>
#include <string.h>

// Where the entries of the moved dataset lie among those of the original.
typedef struct {
    AxisOrigin origin;
    int64_t count, source_count;
} AxisSamples;

static double sample_position(const AxisSamples *samples, int64_t index) {
    const AxisOrigin *origin = &samples->origin;
    return origin->positions ? origin->positions[index]
                             : origin->first + origin->step * (double)index;
}

// Whether every sample falls on an entry, so that nothing needs to be interpolated.
static bool samples_are_entries(const AxisSamples *samples) {
    for (int64_t i = 0; i < samples->count; i++) {
        double position = sample_position(samples, i), entry = round(position);
        if (!(fabs(position - entry) < 1e-6 && entry >= 0 && entry < (double)samples->source_count))
            return false;
    }
    return true;
}

// A zoom puts its outer samples up to half an entry outside.
static bool samples_are_inside(const AxisSamples *samples) {
    for (int64_t i = 0; i < samples->count; i++) {
        double position = sample_position(samples, i);
        if (!(position >= -0.5 && position <= (double)samples->source_count - 0.5))
            return false;
    }
    return true;
}

static bool samples_equal(const AxisSamples *a, const AxisSamples *b) {
    bool equal = a->count == b->count;
    for (int64_t i = 0; equal && i < a->count; i++)
        equal = sample_position(a, i) == sample_position(b, i);
    return equal;
}

static bool samples_are_unchanged(const AxisSamples *samples) {
    return samples_equal(samples, &(AxisSamples){.origin.step = 1, .count = samples->source_count});
}

static AxisSamples axis_samples(const Carryover *carry, int output_axis) {
    const AxisOrigin *origin = &carry->spec->lineage->origin[output_axis];
    return (AxisSamples){*origin, carry->shape.length[output_axis],
                         carry->spec->input->shape.length[origin->input_axis]};
}

// NeXus lets an axis list the edges of its bins, which are one more than the bins.
static void samples_take_edges(AxisSamples *samples) {
    samples->origin.first += (1 - samples->origin.step) / 2;
    samples->count++;
    samples->source_count++;
}

static void list_create(Carryover *carry, const char *path, hid_t type, int64_t count,
                        hid_t memory_type, const void *data) {
    Hdf5Value list = {.type = type,
                      .space = H5Screate_simple(1, (hsize_t[]){(hsize_t)count}, NULL)};
    if (carry_check(carry, list.space >= 0, path))
        dataset_create(carry, path, &list, memory_type, data);
    hdf5_release(list.space);
}

// This and the later functions that return a text return NULL when they succeed, and otherwise the
// reason, for a warning.
static const char *entries_gather(Carryover *carry, const Hdf5Value *value,
                                  const AxisSamples *samples, const char *path) {
    char *moved = arena_new(&carry->arena, (size_t)samples->count, value->size, &carry->error);
    for (int64_t i = 0; moved && i < samples->count; i++)
        memcpy(moved + (size_t)i * value->size,
               value->data + (size_t)llround(sample_position(samples, i)) * value->size,
               value->size);
    if (moved && groups_create_above(carry, path))
        list_create(carry, path, value->type, samples->count, value->type, moved);
    return NULL;
}

// Whether numbers are evenly spaced. The tolerance, 1% of a step, lets through coordinates that
// were rounded to float32.
static bool numbers_are_even(const double *numbers, int64_t count) {
    double step = count > 1 ? (numbers[count - 1] - numbers[0]) / (double)(count - 1) : NAN;
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(numbers[i] - numbers[0] - step * (double)i) <= 1e-2 * fabs(step)))
            return false;
    return true;
}

// Interpolates linearly. Beyond the ends it continues with the mean step, which has less rounding
// error than the last one.
static double numbers_at(const double *numbers, int64_t count, double position) {
    double last = (double)count - 1;
    if (count == 1)
        return numbers[0];
    if (position < -0.5 || position > last + 0.5)
        return numbers[0] + (numbers[count - 1] - numbers[0]) * position / last;
    int64_t below = (int64_t)fmin(fmax(floor(position), 0), last - 1);
    return numbers[below] + (numbers[below + 1] - numbers[below]) * (position - (double)below);
}

static bool type_holds(DType type, double number) {
    return dtype_is_float(type) || (number == round(number) && number >= (double)dtype_min(type) &&
                                    number <= (double)dtype_max(type));
}

static const char *entries_interpolate(Carryover *carry, const Hdf5Value *value,
                                       const AxisSamples *samples, const char *path) {
    DType type;
    LabelKind label;
    if (!hdf5_classify_type(value->type, &type, &label) || label != LABEL_NONE)
        return "it holds no numbers, and the steps resample or extend its axis";
    int64_t known = samples->source_count;
    double *numbers =
        arena_new(&carry->arena, (size_t)(known + samples->count), sizeof *numbers, &carry->error);
    if (!numbers || H5Tconvert(value->type, H5T_NATIVE_DOUBLE, (size_t)known,
                               memcpy(numbers, value->data, (size_t)known * value->size), NULL,
                               H5P_DEFAULT) < 0)
        return "it cannot be read";
    // Uneven integers are keys, such as NXtomo's image_key, and nothing lies between two keys.
    if (!numbers_are_even(numbers, known) && !(dtype_is_float(type) && samples_are_inside(samples)))
        return "it is not evenly spaced, and the steps resample or extend its axis";
    double *moved = numbers + known;
    bool keeps_type = true;
    for (int64_t i = 0; i < samples->count; i++) {
        moved[i] = numbers_at(numbers, known, sample_position(samples, i));
        keeps_type &= type_holds(type, moved[i]);
    }
    if (groups_create_above(carry, path))
        list_create(carry, path, keeps_type ? value->type : H5T_NATIVE_DOUBLE, samples->count,
                    H5T_NATIVE_DOUBLE, moved);
    return NULL;
}

static const char *entries_read(Carryover *carry, hid_t source, const AxisSamples *samples,
                                const char *path, Hdf5Value *value) {
    if (!hdf5_value_read_dataset(source, value, &carry->error))
        return "it cannot be read";
    if (type_references(value->type) != REFERENCES_NONE)
        return "it holds references";
    if ((int64_t)value->count != samples->source_count)
        return members_concatenate(carry, path, value)
                   ? NULL
                   : "it does not cover all of the joined input, and not every member has its own "
                     "numbers of that name and type";
    members_compare_dataset(carry, path, value);
    return NULL;
}

static const char *entries_write(Carryover *carry, hid_t source, const AxisSamples *samples,
                                 const char *path) {
    Hdf5Value value = {0};
    const char *obstacle = entries_read(carry, source, samples, path, &value);
    if (!obstacle)
        obstacle = samples_are_entries(samples) ? entries_gather(carry, &value, samples, path)
                                                : entries_interpolate(carry, &value, samples, path);
    hdf5_value_free(&value);
    return obstacle;
}

bool follower_spans(const DatasetInfo *input, int input_axis, int64_t length) {
    return length == input->shape.length[input_axis] ||
           (input->join == JOIN_CONCATENATE && input_axis == AXES - input->shape.rank &&
            length == input->members->length);
}

static bool path_is_copied(Carryover *carry, const char *path) {
    for (int i = 0; i < carry->spec->copy_count; i++)
        if (strcmp(path_normalise(carry, carry->spec->copies[i]), path) == 0)
            return true;
    return false;
}

bool follower_fits(Carryover *carry, hid_t source, int input_axis, const char *path) {
    int axis = carry_output_axis(carry, input_axis);
    if (axis < 0)
        return true;
    AxisSamples samples = axis_samples(carry, axis);
    const ObjectPair *pair = pair_at(carry, path);
    if (!pair)
        return !path_exists(carry->output_file, path) &&
               (samples_are_unchanged(&samples) || !path_is_copied(carry, path));
    if (pair->role != ROLE_FOLLOWER || !object_is(source, pair))
        return false;
    AxisSamples placed = axis_samples(carry, pair->output_axis);
    return samples_equal(&samples, &placed);
}

static const char *follower_write(Carryover *carry, hid_t source, int axis, const char *path) {
    AxisSamples samples = axis_samples(carry, axis);
    int64_t length = dataset_length_1d(source);
    if (length == samples.source_count + 1 && !samples.origin.positions)
        samples_take_edges(&samples);
    else if (!follower_spans(carry->spec->input, samples.origin.input_axis, length))
        return "it is not a 1D dataset as long as its axis";
    const char *obstacle = entries_write(carry, source, &samples, path);
    if (obstacle)
        return obstacle;
    if (!path_exists(carry->output_file, path))
        return "a dataset of the output has the name of a group above it";
    ObjectPair *pair = pair_add(carry, source, path, ROLE_FOLLOWER);
    if (pair) {
        pair->output_axis = axis;
        pair->is_changed = !samples_are_unchanged(&samples);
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
