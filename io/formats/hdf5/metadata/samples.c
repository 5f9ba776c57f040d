#include "io/formats/hdf5/metadata/samples.h"

#include <math.h>

// Rounding may leave a position this far from the entry that it stands for.
static const double ON_ENTRY = 1e-6;
// The share of a step by which a value may miss its place. It lets through coordinates that were
// rounded to float32.
static const long double SLACK = 1e-2L;

static double sample_position(const AxisSamples *samples, int64_t index) {
    const AxisOrigin *origin = &samples->origin;
    return origin->positions ? origin->positions[index]
                             : origin->first + origin->step * (double)index;
}

int64_t sample_entry(const AxisSamples *samples, int64_t index) {
    double position = sample_position(samples, index), entry = round(position);
    bool is_entry =
        fabs(position - entry) < ON_ENTRY && entry >= 0 && entry < (double)samples->source_count;
    return is_entry ? (int64_t)entry : -1;
}

bool samples_are_entries(const AxisSamples *samples) {
    for (int64_t i = 0; i < samples->count; i++)
        if (sample_entry(samples, i) < 0)
            return false;
    return true;
}

// A zoom puts its outer samples up to half an entry outside.
static bool position_is_inside(double position, int64_t count) {
    return position >= -0.5 - ON_ENTRY && position <= (double)count - 0.5 + ON_ENTRY;
}

static bool samples_are_inside(const AxisSamples *samples) {
    for (int64_t i = 0; i < samples->count; i++)
        if (!position_is_inside(sample_position(samples, i), samples->source_count))
            return false;
    return true;
}

bool samples_equal(const AxisSamples *a, const AxisSamples *b) {
    bool equal = a->count == b->count;
    for (int64_t i = 0; equal && i < a->count; i++)
        equal = sample_position(a, i) == sample_position(b, i);
    return equal;
}

bool samples_are_unchanged(const AxisSamples *samples) {
    return samples_equal(samples, &(AxisSamples){.origin.step = 1, .count = samples->source_count});
}

void samples_take_edges(AxisSamples *samples) {
    samples->origin.first += (1 - samples->origin.step) / 2;
    samples->count++;
    samples->source_count++;
}

static long double numbers_mean_step(const long double *numbers, int64_t count) {
    return (numbers[count - 1] - numbers[0]) / (long double)(count - 1);
}

static bool numbers_are_monotonic(const long double *numbers, int64_t count) {
    bool rise = true, fall = true;
    for (int64_t i = 1; i < count; i++) {
        rise &= numbers[i] >= numbers[i - 1];
        fall &= numbers[i] <= numbers[i - 1];
    }
    return (rise || fall) && isfinite(numbers[0]) && isfinite(numbers[count - 1]);
}

static bool numbers_are_even(const long double *numbers, int64_t count, long double slack) {
    long double step = numbers_mean_step(numbers, count);
    for (int64_t i = 0; i < count; i++)
        if (fabsl(numbers[i] - numbers[0] - step * (long double)i) > slack * fabsl(step))
            return false;
    return true;
}

static const char *values_obstacle(const AxisSamples *samples, const AxisValues *values) {
    int64_t count = samples->source_count;
    if (count < 2)
        return "it has a single value, and the steps resample or extend its axis";
    if (!numbers_are_monotonic(values->known, count))
        return "it is not monotonic, and the steps resample or extend its axis";
    // Uneven integers are keys, such as NXtomo's image_key, and nothing lies between two keys.
    bool is_regular =
        samples_are_inside(samples)
            ? !values->are_integers || numbers_are_even(values->known, count, SLACK)
            : numbers_are_even(values->known, count, values->are_integers ? 0 : SLACK);
    return is_regular ? NULL : "it is not evenly spaced, and the steps resample or extend its axis";
}

// Interpolates linearly. Beyond the ends it continues with the mean step, which has less rounding
// error than the last one. The distance from an entry is kept apart until the end, since beside a
// large value its fraction would be lost.
static long double value_between(AxisValues *values, int64_t count, double position) {
    const long double *known = values->known;
    int64_t below = (int64_t)fmin(fmax(floor(position), 0), (double)count - 2);
    long double step = known[below + 1] - known[below];
    if (!position_is_inside(position, count)) {
        below = position < 0 ? 0 : count - 1;
        step = numbers_mean_step(known, count);
    }
    long double distance = step * ((long double)position - (long double)below);
    long double noise = fminl(1e-15L * fabsl(step) * (long double)count, SLACK);
    bool is_whole = values->are_integers && fabsl(distance - roundl(distance)) <= noise;
    values->are_whole &= is_whole;
    return known[below] + (is_whole ? roundl(distance) : distance);
}

const char *samples_interpolate(const AxisSamples *samples, AxisValues *values) {
    const char *obstacle = values_obstacle(samples, values);
    values->are_whole = values->are_integers;
    for (int64_t i = 0; !obstacle && i < samples->count; i++) {
        int64_t entry = sample_entry(samples, i);
        values->moved[i] =
            entry >= 0 ? values->known[entry]
                       : value_between(values, samples->source_count, sample_position(samples, i));
    }
    return obstacle;
}

// An integer with a fraction must keep that fraction, which a double cannot from 2^52 on.
bool samples_survive(const AxisSamples *samples, const AxisValues *values,
                     const long double *stored) {
    long double step = fabsl(numbers_mean_step(values->known, samples->source_count));
    for (int64_t i = 0; i < samples->count; i++) {
        long double value = values->moved[i];
        if (fabsl(stored[i] - value) > (values->are_whole ? 0 : SLACK * step) ||
            (values->are_integers && !values->are_whole && fabsl(value) >= 0x1p52L))
            return false;
    }
    return true;
}
