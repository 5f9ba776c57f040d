// A total must take its samples in C order, so vectors run across totals, never within one.
#include "kernels/cpu/worker.h"
#include "kernels/voxel.h"

enum { MAX_LANES = 512, ENOUGH_LANES = 16, CROSSING_LANES = 32, BRICK_SAMPLES = 1 << 20 };

// The source's fastest axis that has enough totals, or else the one with the most.
static int choose_lane_axis(const Kernel *kernel) {
    const int64_t *count = kernel->target.box.count;
    Order order = order_of(&kernel->source);
    int best = order.axis[0];
    for (int place = 1; place < AXES && count[best] < ENOUGH_LANES; place++)
        if (count[order.axis[place]] > count[best])
            best = order.axis[place];
    return best;
}

void reduce_plan(const Kernel *kernel, Bricks *bricks) {
    const int64_t *factor = kernel->recipe.reduce.factor;
    int axis = bricks->lane_axis = choose_lane_axis(kernel);
    Order order = order_of(&kernel->source);
    bool crosses_rows = axis != order.axis[0] || factor[axis] >= ENOUGH_LANES;
    bricks->tile[axis] =
        min_i64(kernel->target.box.count[axis], crosses_rows ? CROSSING_LANES : MAX_LANES);
    Box box = kernel->target.box;
    box.count[axis] = bricks->tile[axis];
    int64_t totals = min_i64(VALUE_BYTES / sizeof(double), BRICK_SAMPLES / extent_voxels(factor));
    order_grow_tile(order, &box, totals, bricks->tile);
}

// The samples of the total at an index.
static Box reduce_cell(const Kernel *kernel, const int64_t index[AXES]) {
    const int64_t *factor = kernel->recipe.reduce.factor;
    Box cell;
    for (int axis = 0; axis < AXES; axis++) {
        cell.start[axis] = index[axis] * factor[axis];
        cell.count[axis] = factor[axis];
    }
    return box_intersect(&cell, &kernel->source.box);
}

// Steps through a box in C order, passing over one axis. False after the last index.
static bool index_advance_beside(int64_t index[AXES], const Box *box, int skipped) {
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        if (axis != skipped && ++index[axis] < box->start[axis] + box->count[axis])
            return true;
        index[axis] = box->start[axis];
    }
    return false;
}

// Combines `lanes` equal cells, from `cell` on. A patch has a column a cell, and its rows run along
// the cells' last axis.
static void reduce_cells(const Worker *worker, double *totals, const Box *cell, int64_t lanes) {
    const View *source = &worker->kernel->source;
    const Reduce *reduce = &worker->kernel->recipe.reduce;
    int lane_axis = worker->bricks->lane_axis, axis = LAST_AXIS;
    while (axis > 0 && cell->count[axis] == 1)
        axis--;
    Patch from = {.type = source->type, .columns = lanes, .pitch = source->stride[axis]};
    from.step = reduce->factor[lane_axis] * source->stride[lane_axis];
    int64_t index[AXES];
    index_copy(index, cell->start);
    do {
        for (int64_t done = 0; done < cell->count[axis]; done += from.rows) {
            from.data = view_at(source, index) + done * from.pitch;
            from.rows = min_i64(cell->count[axis] - done, PATCH_VOXELS / 2 / lanes);
            Patch samples = patch_dense(worker->scratch->patch, DTYPE_F64, lanes, from.rows);
            patch_load(worker, &samples, &from);
            worker->loops->fold(reduce->reducer, totals, &samples);
        }
    } while (index_advance_beside(index, cell, axis));
}

// The source's box may cut the last cell short.
static void reduce_line(const Worker *worker, double *totals, const int64_t first[AXES],
                        int64_t lanes) {
    int axis = worker->bricks->lane_axis;
    int64_t last[AXES];
    index_copy(last, first);
    last[axis] += lanes - 1;
    Box first_cell = reduce_cell(worker->kernel, first);
    Box last_cell = reduce_cell(worker->kernel, last);
    if (last_cell.count[axis] != first_cell.count[axis])
        reduce_cells(worker, totals + --lanes, &last_cell, 1);
    reduce_cells(worker, totals, &first_cell, lanes);
}

static void totals_start(const Worker *worker, const View *totals) {
    const Reduce *reduce = &worker->kernel->recipe.reduce;
    if (reduce->adds_to_target) {
        View earlier = view_part(&worker->kernel->target, &totals->box);
        view_load(worker, totals, &earlier);
        return;
    }
    int64_t count = box_voxels(&totals->box);
    for (int64_t i = 0; i < count; i++)
        ((double *)totals->data)[i] = reduce_start(reduce->reducer);
}

void reduce_run(Worker *worker, const Box *brick) {
    const Reduce *reduce = &worker->kernel->recipe.reduce;
    int axis = worker->bricks->lane_axis;
    double *totals = (double *)worker->scratch->values;
    Order order = order_with_first(order_of(&worker->kernel->target), axis);
    View values = order_lay_out(order, totals, DTYPE_F64, brick);
    int64_t count = box_voxels(brick), index[AXES];
    totals_start(worker, &values);
    index_copy(index, brick->start);
    do
        reduce_line(worker, (double *)view_at(&values, index), index, brick->count[axis]);
    while (index_advance_beside(index, brick, axis));
    if (reduce->divisor != 1)
        worker->loops->f64.apply(&(Op){OP_DIVIDE, NO_OPERAND, reduce->divisor}, totals, NULL,
                                 count);
    tail_run(worker, &values);
}
