#include "kernels/cpu/worker.h"

enum { HALO = 2 * PREFILTER_REACH, LINE = 256 };

// One flat loop filters a brick's samples. It wastes nothing if the filtered axis is their slowest,
// and a halo a row if it is their fastest, which still costs less than transposing twice.
static Order prefilter_order(const Kernel *kernel) {
    Order order = order_of(&kernel->target);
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
    View samples = order_lay_out(prefilter_order(worker->kernel), worker->scratch->samples,
                                 recipe->working, &extended);
    samples_load(worker, &samples);

    View values = samples;
    values.data = worker->scratch->values;
    values.box = *brick;
    int64_t stride = samples.stride[axis] / dtype_size(recipe->working);
    worker_loops(worker, recipe->working)
        ->prefilter(values.data, samples.data, stride, box_voxels(&extended) - HALO * stride);
    tail_run(worker, &values);
}
