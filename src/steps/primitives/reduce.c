// The reduce and vote primitives: each result comes from one group of source voxels. Groups lie
// side by side, and a reduction's last one along an axis may be short.
#include "src/steps/grain.h"
#include "src/steps/primitives/primitive.h"

static Box reduce_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                        Precision precision) {
    (void)graph, (void)input, (void)precision;
    Box reach;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t factor = stage->recipe.reduce.factor[axis];
        reach.start[axis] = kernel->start[axis] * factor;
        reach.count[axis] = min_i64(kernel->count[axis] * factor,
                                    stage->source_shape.length[axis] - reach.start[axis]);
    }
    return reach;
}

static void reduce_bound(const Stage *stage, int input, const void *measurements,
                         int64_t extent[AXES]) {
    (void)input, (void)measurements;
    for (int axis = 0; axis < AXES; axis++)
        extent[axis] = min_i64(extent[axis] * stage->recipe.reduce.factor[axis],
                               stage->source_shape.length[axis]);
}

static AxisUse reduce_axis_use(const Stage *stage, int input, int axis) {
    (void)input;
    return stage->recipe.reduce.factor[axis] == 1 ? AXIS_BATCHED : AXIS_GROUPED;
}

static void reduce_grain(const Stage *stage, int input, int64_t grain[AXES]) {
    (void)input;
    for (int axis = 0; axis < AXES; axis++)
        grain[axis] = grain_in_steps(grain[axis], stage->recipe.reduce.factor[axis]);
}

static double reduce_taps(const Stage *stage) {
    return (double)extent_voxels(stage->recipe.reduce.factor);
}

const PrimitiveKind primitive_reduce = {
    .reach = reduce_reach,
    .bound = reduce_bound,
    .axis_use = reduce_axis_use,
    .grain = reduce_grain,
    .taps = reduce_taps,
    .is_reduction = true,
};

// A vote must see all of a group at once, so it cannot be read in parts.
const PrimitiveKind primitive_vote = {
    .reach = reduce_reach,
    .bound = reduce_bound,
    .axis_use = reduce_axis_use,
    .grain = reduce_grain,
    .taps = reduce_taps,
};
