// The resample primitive: each result is interpolated around a source position that is an affine
// function of its index. Positions are in fixed point, exactly as the kernels have them.
#include "src/steps/primitives/resample.h"

// A position is a sum of up to three products, each rounded to fixed point. This bounds, in voxels,
// how far that rounding can move the two ends of a box apart, out to POSITION_LIMIT.
#define POSITION_ROUNDING (1024.0 / POSITION_ONE)

Interval resample_positions(const Resample *resample, int row, const Box *kernel) {
    int64_t offset = position_term(resample->offset[row], 1);
    Interval positions = {offset, offset};
    for (int column = 0; column < resample->axis_count; column++) {
        Interval indices = box_interval(kernel, resample->axis[column]);
        int64_t near = position_term(resample->matrix[row][column], indices.first);
        int64_t far = position_term(resample->matrix[row][column], indices.last);
        positions.first += min_i64(near, far);
        positions.last += max_i64(near, far);
    }
    return positions;
}

Interval resample_taps_between(const Resample *resample, int row, Interval positions) {
    int64_t slack = position_slack(resample->mode, resample->order);
    int64_t length = resample->length[row];
    Interval inside = interval_within(positions, -slack, (length - 1) * POSITION_ONE + slack);
    if (interval_is_empty(inside))
        return (Interval){0, -1};
    return (Interval){position_first_tap(inside.first, resample->order),
                      position_first_tap(inside.last, resample->order) + resample->order};
}

Interval resample_row_taps(const Resample *resample, int row, const Box *kernel) {
    return resample_taps_between(resample, row, resample_positions(resample, row, kernel));
}

static Box resample_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                          Precision precision) {
    (void)graph, (void)input, (void)precision;
    const Resample *resample = &stage->recipe.resample;
    Box reach = *kernel;
    for (int row = 0; row < resample->axis_count; row++) {
        Interval taps = resample_row_taps(resample, row, kernel);
        box_set_interval(&reach, resample->axis[row],
                         interval_fold(taps, resample->mode, resample->length[row]));
    }
    return reach;
}

static void resample_bound(const Stage *stage, int input, const void *measurements,
                           int64_t extent[AXES]) {
    (void)input, (void)measurements;
    const Resample *resample = &stage->recipe.resample;
    int64_t taps[MAX_RESAMPLED_AXES] = {0};
    for (int row = 0; row < resample->axis_count; row++) {
        double span = 0;
        bool is_exact = true;
        for (int column = 0; column < resample->axis_count; column++) {
            double slope = fabs(resample->matrix[row][column]);
            int64_t steps = extent[resample->axis[column]] - 1;
            span += slope * (double)steps;
            is_exact = is_exact && (steps == 0 || slope == floor(slope));
        }
        taps[row] = (int64_t)ceil(is_exact ? span : span + POSITION_ROUNDING) + resample->order + 1;
    }
    for (int row = 0; row < resample->axis_count; row++)
        extent[resample->axis[row]] = min_i64(taps[row], resample->length[row]);
}

AxisUse resample_axis_use(const Stage *stage, int input, int axis) {
    (void)input;
    for (int row = 0; row < stage->recipe.resample.axis_count; row++)
        if (stage->recipe.resample.axis[row] == axis)
            return AXIS_POSITIONED;
    return AXIS_BATCHED;
}

double resample_taps(const Stage *stage) {
    double taps = 1;
    for (int row = 0; row < stage->recipe.resample.axis_count; row++)
        taps *= stage->recipe.resample.order + 1;
    return taps;
}

const PrimitiveKind primitive_resample = {
    .reach = resample_reach,
    .bound = resample_bound,
    .axis_use = resample_axis_use,
    .taps = resample_taps,
    .may_fill = true,
    .has_irregular_reach = true,
    .has_affine_positions = true,
};
