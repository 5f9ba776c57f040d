// The row of a stage that has a call (see Call in graph.h): it reads its halo, as far as that lies
// within the volume.
#include "src/steps/interval.h"
#include "src/steps/primitives/primitive.h"

// What a function costs is unknown. This makes it dear enough that the planner avoids calling it
// twice for the same voxels.
enum { CALL_TAPS = 27 };

static Box call_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                      Precision precision) {
    (void)graph, (void)input, (void)precision;
    const Call *call = stage->call;
    Box reach = *kernel;
    for (int axis = 0; axis < AXES; axis++) {
        if (call->halo[axis] == 0)
            continue;
        Interval own = box_interval(kernel, axis);
        Interval wide = {own.first - call->halo[axis], own.last + call->halo[axis]};
        box_set_interval(&reach, axis, interval_within(wide, 0, call->shape.length[axis] - 1));
    }
    return reach;
}

static void call_bound(const Stage *stage, int input, const void *measurements,
                       int64_t extent[AXES]) {
    (void)input, (void)measurements;
    const Call *call = stage->call;
    for (int axis = 0; axis < AXES; axis++)
        if (call->halo[axis] > 0)
            extent[axis] = min_i64(extent[axis] + 2 * call->halo[axis], call->shape.length[axis]);
}

static AxisUse call_axis_use(const Stage *stage, int input, int axis) {
    (void)input;
    return stage->call->halo[axis] > 0 ? AXIS_POSITIONED : AXIS_BATCHED;
}

// Blocks that cut an axis which the function gets whole would each repeat all of its work.
static void call_grain(const Stage *stage, int input, int64_t grain[AXES]) {
    (void)input;
    const Call *call = stage->call;
    for (int axis = 0; axis < AXES; axis++)
        if (call->halo[axis] > 0 && call->halo[axis] == call->shape.length[axis] - 1)
            grain[axis] = call->shape.length[axis];
}

static double call_taps(const Stage *stage) {
    (void)stage;
    return CALL_TAPS;
}

const PrimitiveKind primitive_call = {.reach = call_reach,
                                      .bound = call_bound,
                                      .axis_use = call_axis_use,
                                      .grain = call_grain,
                                      .taps = call_taps};
