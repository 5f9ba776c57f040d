#include "src/bench/reference.h"

#include "core/hash.h"
#include "src/bench/cases.h"

#include <math.h>
#include <stdlib.h>

static double noise_limit(DType type) {
    return dtype_is_float(type) ? 1 : ldexp(1, 8 * dtype_size(type) - 1);
}

double noise_at(DType type, int64_t place) {
    int64_t folded = place % NOISE_PERIOD;
    uint64_t bits = hash_add(HASH_START, &folded, sizeof folded);
    bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    double value = (double)(bits >> 40) * 0x1p-24 * noise_limit(type);
    return dtype_is_float(type) ? value : floor(value);
}

int64_t noise_place(const Shape *shape, int input, const int64_t index[RANK]) {
    const int64_t *length = shape->length + FIRST_AXIS;
    int64_t voxel = (index[0] * length[1] + index[1]) * length[2] + index[2];
    return (voxel + input * (NOISE_PERIOD / INPUTS)) % NOISE_PERIOD;
}

static double input_voxel(const Suite *suite, int input, const int64_t index[RANK]) {
    return noise_at(suite->type, noise_place(&suite->shape, input, index));
}

double reference_reflected(const Suite *suite, const int64_t index[RANK]) {
    int64_t inside[RANK];
    for (int axis = 0; axis < RANK; axis++) {
        int64_t length = suite->shape.length[FIRST_AXIS + axis], at = index[axis];
        while (at < 0 || at >= length)
            at = (at < 0 ? 0 : 2 * length) - 1 - at;
        inside[axis] = at;
    }
    return input_voxel(suite, 0, inside);
}

// The input axis that an axis of the moved volume runs along.
static int moved_from(const Case *spec, int axis) {
    if (spec->move == MOVE_ROT90 && (axis == spec->axes[0] || axis == spec->axes[1]))
        return spec->axes[0] + spec->axes[1] - axis;
    return spec->move == MOVE_TRANSPOSE ? spec->axes[axis] : axis;
}

Shape reference_shape(const Suite *suite, const Case *spec) {
    int64_t length[RANK];
    for (int axis = 0; axis < RANK; axis++)
        length[axis] = suite->shape.length[FIRST_AXIS + moved_from(spec, axis)];
    return shape_make(RANK, length);
}

static double moved_voxel(const Suite *suite, const Case *spec, const int64_t index[RANK]) {
    int64_t from[RANK] = {0};
    for (int axis = 0; axis < RANK; axis++)
        from[moved_from(spec, axis)] = index[axis];
    if (spec->move == MOVE_FLIP || spec->move == MOVE_ROT90) {
        int flipped = spec->axes[spec->move == MOVE_ROT90 ? 1 : 0];
        from[flipped] = suite->shape.length[FIRST_AXIS + flipped] - 1 - from[flipped];
    }
    return input_voxel(suite, 0, from);
}

// Takes an offset from the output's centre to the offset from the input's centre that it samples.
static void rotate_back(const Case *spec, const double out[RANK], double in[RANK]) {
    double cosine = cos(spec->degrees * M_PI / 180), sine = sin(spec->degrees * M_PI / 180);
    double mean = (out[0] + out[1] + out[2]) / 3;
    for (int axis = 0; axis < RANK; axis++) {
        double across = (out[(axis + 1) % RANK] - out[(axis + 2) % RANK]) / sqrt(3);
        double oblique = mean + (out[axis] - mean) * cosine + across * sine;
        in[axis] = spec->rotation == ROTATION_OBLIQUE ? oblique : out[axis];
    }
    if (spec->rotation == ROTATION_PLANE) {
        int a = spec->plane[0], b = spec->plane[1];
        in[a] = cosine * out[a] + sine * out[b];
        in[b] = cosine * out[b] - sine * out[a];
    }
}

// The cubic spline that is 1 at zero and 0 at every other whole number. Weighing the samples by it
// equals prefiltering them and then interpolating with B-splines, as the kernels do.
static double cardinal_spline(double x) {
    double sum = 0;
    for (int i = -1; i <= 2; i++) {
        double knot = floor(x) + i, d = fabs(x - knot);
        double basis = d < 1 ? 2.0 / 3 - d * d * (2 - d) / 2 : (2 - d) * (2 - d) * (2 - d) / 6;
        sum += basis * sqrt(3) * pow(sqrt(3) - 2, fabs(knot));
    }
    return sum;
}

enum { SPLINE_REACH = 14 }; // Weights further out are below 1e-8.

typedef struct {
    int count;
    int64_t index[2 * SPLINE_REACH];
    double weight[2 * SPLINE_REACH];
} AxisWeights;

// The samples that a position reads along one axis, and their weights. Past its ends, the axis
// continues as its mirror image.
static AxisWeights weights_at(double position, int64_t length, int order) {
    int reach = order == 3 ? SPLINE_REACH : 1;
    AxisWeights weights = {.count = 2 * reach};
    for (int i = 0; i < weights.count; i++) {
        int64_t sample = (int64_t)floor(position) + 1 - reach + i;
        int64_t folded = llabs(sample) % (2 * length - 2);
        double distance = position - (double)sample;
        weights.index[i] = folded < length ? folded : 2 * length - 2 - folded;
        weights.weight[i] = order == 3 ? cardinal_spline(distance) : 1 - fabs(distance);
    }
    return weights;
}

static double rotated_voxel(const Suite *suite, const Case *spec, const int64_t index[RANK]) {
    Shape shape = reference_shape(suite, spec);
    const int64_t *length = shape.length + FIRST_AXIS;
    double out[RANK], in[RANK];
    for (int axis = 0; axis < RANK; axis++)
        out[axis] = (double)index[axis] - (double)(length[axis] - 1) / 2;
    rotate_back(spec, out, in);

    AxisWeights along[RANK];
    for (int axis = 0; axis < RANK; axis++) {
        double half = (double)(length[axis] - 1) / 2;
        if (fabs(in[axis]) > half + 1e-6)
            return 0;
        bool is_rotated =
            spec->rotation == ROTATION_OBLIQUE || axis == spec->plane[0] || axis == spec->plane[1];
        along[axis] = is_rotated ? weights_at(in[axis] + half, length[axis], spec->order)
                                 : (AxisWeights){1, {index[axis]}, {1}};
    }
    double sum = 0;
    for (int z = 0; z < along[0].count; z++)
        for (int y = 0; y < along[1].count; y++)
            for (int x = 0; x < along[2].count; x++) {
                int64_t at[RANK] = {along[0].index[z], along[1].index[y], along[2].index[x]};
                sum += along[0].weight[z] * along[1].weight[y] * along[2].weight[x] *
                       moved_voxel(suite, spec, at);
            }
    return sum;
}

double reference_voxel(const Suite *suite, const Case *spec, const int64_t index[RANK]) {
    if (spec->step)
        return spec->step->voxel(suite, spec->step, index);
    double value =
        spec->rotation ? rotated_voxel(suite, spec, index) : moved_voxel(suite, spec, index);
    return spec->adds ? value + input_voxel(suite, 1, index) : value;
}

double reference_tolerance(const Suite *suite, const Case *spec) {
    if (spec->step ? spec->step->is_exact : !spec->rotation && !spec->adds)
        return 0;
    return 1e-5 * noise_limit(suite->type) + (dtype_is_float(suite->type) ? 0 : 0.5);
}
