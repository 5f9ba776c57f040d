// The copy primitive: each result is the source's voxel at the same index, or the fill where that
// index is padding.
#include "src/steps/primitives/primitive.h"

static Box copy_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                      Precision precision) {
    (void)graph, (void)input, (void)precision;
    return box_intersect(kernel, &stage->source_box);
}

static void copy_bound(const Stage *stage, int input, const void *measurements,
                       int64_t extent[AXES]) {
    (void)input, (void)measurements;
    for (int axis = 0; axis < AXES; axis++)
        extent[axis] = max_i64(1, min_i64(extent[axis], stage->source_box.count[axis]));
}

static AxisUse copy_axis_use(const Stage *stage, int input, int axis) {
    (void)input;
    bool is_padded = stage->source_box.count[axis] != stage->source_shape.length[axis];
    return is_padded ? AXIS_POSITIONED : AXIS_BATCHED;
}

const PrimitiveKind primitive_copy = {
    .reach = copy_reach,
    .bound = copy_bound,
    .axis_use = copy_axis_use,
    .may_fill = true,
};
