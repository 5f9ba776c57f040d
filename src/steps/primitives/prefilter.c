// The prefilter primitive: B-spline coefficients along one axis, for a resampling of order 3. Each
// reads PREFILTER_REACH voxels to either side.
#include "src/steps/interval.h"
#include "src/steps/primitives/primitive.h"

static Box prefilter_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                           Precision precision) {
    (void)graph, (void)input, (void)precision;
    const Prefilter *filter = &stage->recipe.prefilter;
    Interval indices = box_interval(kernel, filter->axis);
    Interval taps = {indices.first - filter->margin - PREFILTER_REACH,
                     indices.last - filter->margin + PREFILTER_REACH};
    Box reach = *kernel;
    box_set_interval(&reach, filter->axis, interval_fold(taps, filter->mode, filter->length));
    return reach;
}

static void prefilter_bound(const Stage *stage, int input, const void *measurements,
                            int64_t extent[AXES]) {
    (void)input, (void)measurements;
    const Prefilter *filter = &stage->recipe.prefilter;
    extent[filter->axis] =
        min_i64(extent[filter->axis] + INT64_C(2) * PREFILTER_REACH, filter->length);
}

static AxisUse prefilter_axis_use(const Stage *stage, int input, int axis) {
    (void)input;
    return axis == stage->recipe.prefilter.axis ? AXIS_POSITIONED : AXIS_BATCHED;
}

// The filter is symmetric, so the two taps at one distance are priced as one.
static double prefilter_taps(const Stage *stage) {
    (void)stage;
    return PREFILTER_REACH;
}

const PrimitiveKind primitive_prefilter = {
    .reach = prefilter_reach,
    .bound = prefilter_bound,
    .axis_use = prefilter_axis_use,
    .taps = prefilter_taps,
    .may_fill = true,
};
