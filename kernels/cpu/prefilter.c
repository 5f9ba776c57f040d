// The B-spline prefilter on the CPU. It loads a brick's samples with a halo of PREFILTER_REACH at
// both ends of the filtered axis, and filters them in one flat loop. Pool threads run it.
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/samples.h"
#include "kernels/cpu/tail.h"

enum {
    HALO = 2 * PREFILTER_REACH, // Both ends together.
    LINE = 256, // A brick starts this long on the filtered axis, so that the halo is a small share.
};

// The flat loop wastes no work if the filtered axis is the samples' slowest. If it is their
// fastest, the loop also filters each row's halo for nothing. That still costs less than
// transposing twice, unless the rows are shorter than the halo.
static AxisOrder prefilter_order(const Kernel *kernel) {
    AxisOrder order = order_of(&kernel->target);
    int axis = kernel->recipe.prefilter.axis;
    bool runs_along_rows = order.axis[0] == axis && kernel->target.box.count[axis] >= HALO;
    return runs_along_rows ? order : order_with_last(order, axis);
}

void prefilter_plan(const Kernel *kernel, Bricks *bricks) {
    int axis = kernel->recipe.prefilter.axis;
    Box extended = kernel->target.box;
    extended.count[axis] += HALO;
    bricks->tile[axis] = min_i64(extended.count[axis], LINE + HALO);
    order_grow_tile(prefilter_order(kernel), &extended,
                    VALUE_BYTES / dtype_size(kernel->recipe.working), bricks->tile);
    bricks->tile[axis] -= HALO;
}

void prefilter_run(Worker *worker, const Box *brick) {
    const Recipe *recipe = &worker->kernel->recipe;
    int axis = recipe->prefilter.axis;
    Box extended = *brick;
    extended.start[axis] -= recipe->prefilter.margin + PREFILTER_REACH;
    extended.count[axis] += HALO;
    View samples = order_lay_out(prefilter_order(worker->kernel), worker->memory->samples,
                                 recipe->working, &extended);
    samples_load(worker, &samples);

    View values = samples;
    values.data = worker->memory->values;
    values.box = *brick;
    int64_t stride = samples.stride[axis] / dtype_size(recipe->working);
    worker_loops(worker, recipe->working)
        ->prefilter(values.data, samples.data, stride, box_voxels(&extended) - HALO * stride);
    tail_run(worker, &values);
}
