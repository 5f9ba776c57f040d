// The sort primitive: each result needs the whole of its line along the sorted axis. Undoing a sort
// also needs the lines in its median's window.
#include "kernels/sort.h"
#include "src/steps/primitives/window.h"

static Box sort_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                      Precision precision) {
    const Sort *sort = &stage->recipe.sort;
    Box reach = window_reach(graph, stage, input, kernel, precision);
    reach.start[sort->axis] = 0;
    reach.count[sort->axis] = stage->source_shape.length[sort->axis];
    return reach;
}

static void sort_bound(const Stage *stage, int input, const void *measurements,
                       int64_t extent[AXES]) {
    window_bound(stage, input, measurements, extent);
    extent[stage->recipe.sort.axis] = stage->source_shape.length[stage->recipe.sort.axis];
}

static AxisUse sort_axis_use(const Stage *stage, int input, int axis) {
    return axis == stage->recipe.sort.axis ? AXIS_POSITIONED : window_axis_use(stage, input, axis);
}

// A block that cuts the lines would repeat their sort.
static void sort_grain(const Stage *stage, int input, int64_t grain[AXES]) {
    (void)input;
    const Sort *sort = &stage->recipe.sort;
    grain[sort->axis] = sort_result_length(sort);
}

// A sort compares each voxel about log2(length) times.
static double sort_taps(const Stage *stage) {
    const Sort *sort = &stage->recipe.sort;
    double length = (double)sort->length;
    return sort->result == SORT_UNDONE ? (double)window_voxels(&stage->recipe.window)
                                       : length * log2(length) / (double)sort_result_length(sort);
}

const PrimitiveKind primitive_sort = {
    .reach = sort_reach,
    .bound = sort_bound,
    .axis_use = sort_axis_use,
    .grain = sort_grain,
    .taps = sort_taps,
};
