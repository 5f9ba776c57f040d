// The separable filter on the CPU. It loads a brick's samples with their halo, and makes each pass
// in one flat loop over them all. Pool threads run it.
#include "kernels/separable.h"

#include "kernels/cpu/primitives.h"
#include "kernels/cpu/samples.h"
#include "kernels/cpu/tail.h"

// Along a filtered axis, a brick starts four times as long as its halo, within these limits.
enum { SHORTEST_LINE = 32, LONGEST_LINE = 112 };

_Static_assert((LONGEST_LINE + MAX_PAIRED_SIZE) * (LONGEST_LINE + MAX_PAIRED_SIZE) <=
                   VALUE_BYTES / sizeof(double),
               "a brick that is filtered along two axes must fit a thread's memory");

// A flat loop also filters the halo for nothing, unless its axis is the samples' slowest. Along
// rows that are longer than the halo, that still costs less than transposing twice.
static AxisOrder separable_order(const Kernel *kernel) {
    AxisOrder order = order_of(&kernel->target);
    int row_axis = order.axis[0];
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        int size = kernel->recipe.window.size[axis];
        if (size > 1 && (axis != row_axis || kernel->target.box.count[axis] < size))
            order = order_with_last(order, axis);
    }
    return order;
}

void separable_plan(const Kernel *kernel, Bricks *bricks) {
    const Window *window = &kernel->recipe.window;
    AxisOrder order = separable_order(kernel);
    int64_t room = VALUE_BYTES / dtype_size(kernel->recipe.working);
    Box cover = window_cover(window, &kernel->target.box), preferred = cover;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t halo = window->size[axis] - 1;
        int64_t line = max_i64(SHORTEST_LINE, min_i64(4 * halo, LONGEST_LINE));
        if (halo > 0)
            bricks->tile[axis] = min_i64(cover.count[axis], line + halo);
        else if (axis != order.axis[0])
            preferred.count[axis] = 1;
    }
    // Rows and filtered axes grow first, for long runs of memory and a small share of halo.
    order_grow_tile(order, &preferred, room, bricks->tile);
    order_grow_tile(order, &cover, room, bricks->tile);
    for (int axis = 0; axis < AXES; axis++)
        bricks->tile[axis] -= window->size[axis] - 1;
}

void separable_run(Worker *worker, const Box *brick) {
    const Recipe *recipe = &worker->kernel->recipe;
    Box cover = window_cover(&recipe->window, brick);
    View view = order_lay_out(separable_order(worker->kernel), worker->memory->samples,
                              recipe->working, &cover);
    samples_load(worker, &view);

    // Each value lands in the place of its first sample, so the view's strides hold throughout.
    double weights[MAX_SEPARABLE_SIZE];
    FilterPass pass = {recipe->separable.combiner, weights, .count = box_voxels(&cover)};
    int axes[MAX_SEPARABLE_AXES], passes = separable_axes(&recipe->window, axes);
    for (int i = 0; i < passes; i++) {
        pass.taps = recipe->window.size[axes[i]];
        pass.stride = view.stride[axes[i]] / dtype_size(recipe->working);
        pass.count -= (pass.taps - 1) * pass.stride;
        for (int tap = 0; tap < pass.taps; tap++)
            weights[tap] = tap_weight_f64(recipe, axes[i], tap);
        char *values = i == 0 ? worker->memory->values : worker->memory->samples;
        worker_loops(worker, recipe->working)->filter(values, view.data, &pass);
        view.data = values;
    }
    view.box = *brick;
    tail_run(worker, &view);
}
