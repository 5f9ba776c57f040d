#include "src/steps/primitives/window.h"

#include "kernels/window.h"
#include "src/steps/interval.h"

// A window that wraps reads both ends of the axis, and a box that holds both is the whole axis.
static Interval window_fold(const Window *window, int axis, Interval taps) {
    int64_t length = window->length[axis];
    if (window->mode != MODE_WRAP)
        return interval_fold(taps, window->mode, length);
    return taps.first >= 0 && taps.last < length ? taps : (Interval){0, length - 1};
}

Box window_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                 Precision precision) {
    (void)graph, (void)input, (void)precision;
    const Window *window = &stage->recipe.window;
    Box reach = window_cover(window, kernel);
    for (int axis = 0; axis < AXES; axis++)
        if (window->size[axis] > 1)
            box_set_interval(&reach, axis, window_fold(window, axis, box_interval(&reach, axis)));
    return reach;
}

void window_bound(const Stage *stage, int input, const void *measurements, int64_t extent[AXES]) {
    (void)input, (void)measurements;
    const Window *window = &stage->recipe.window;
    for (int axis = 0; axis < AXES; axis++) {
        if (window->size[axis] == 1)
            continue;
        int64_t covered = extent[axis] + window->size[axis] - 1, length = window->length[axis];
        extent[axis] = window->mode == MODE_WRAP ? length : min_i64(covered, length);
    }
}

AxisUse window_axis_use(const Stage *stage, int input, int axis) {
    (void)input;
    return stage->recipe.window.size[axis] > 1 ? AXIS_POSITIONED : AXIS_BATCHED;
}
