// Reductions on the CPU, which pool threads run. A total must take in its samples in C order, or
// its rounding would change. So each lane of a SIMD vector works on a different total, and no total
// is split among lanes. The box of samples that belongs to one total is called its bin.
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/tail.h"
#include "kernels/voxel.h"

enum {
    ENOUGH_LANES = 16,   // An axis with this many totals keeps the vectors full.
    CROSSING_LANES = 32, // In place of MAX_LANES, if each total reads a cache line of its own.
    MAX_INTEGER_SAMPLES = 512,
    BRICK_SAMPLES =
        1 << 20, // Bricks of large bins have few totals, so that threads can share them.
};

// Vectors run along the source's fastest axis that has enough totals, or else the one with the
// most.
static int choose_lane_axis(const Kernel *kernel) {
    const int64_t *count = kernel->target.box.count;
    AxisOrder order = order_of(&kernel->source);
    int best = order.axis[0];
    for (int place = 1; place < AXES && count[best] < ENOUGH_LANES; place++)
        if (count[order.axis[place]] > count[best])
            best = order.axis[place];
    return best;
}

void reduce_plan(const Kernel *kernel, Bricks *bricks) {
    const int64_t *factor = kernel->recipe.reduce.factor;
    int axis = bricks->lane_axis = choose_lane_axis(kernel);
    AxisOrder order = order_of(&kernel->source);
    bool crosses_rows = axis != order.axis[0] || factor[axis] >= ENOUGH_LANES;
    bricks->tile[axis] =
        min_i64(kernel->target.box.count[axis], crosses_rows ? CROSSING_LANES : MAX_LANES);
    Box box = kernel->target.box;
    box.count[axis] = bricks->tile[axis];
    int64_t totals = min_i64(VALUE_BYTES / sizeof(double), BRICK_SAMPLES / extent_voxels(factor));
    order_grow_tile(order, &box, totals, bricks->tile);
}

// The box of samples that the total at an index combines.
static Box reduce_bin(const Kernel *kernel, const int64_t index[AXES]) {
    const int64_t *factor = kernel->recipe.reduce.factor;
    Box bin;
    for (int axis = 0; axis < AXES; axis++) {
        bin.start[axis] = index[axis] * factor[axis];
        bin.count[axis] = factor[axis];
    }
    return box_intersect(&bin, &kernel->source.box);
}

// Whether the bins hold short integers, and lie side by side along contiguous rows. Such totals are
// exact in int32, so the order of additions does not matter, and whole rows can be taken in at
// once.
static bool suits_integers(const Worker *worker, const Box *bin) {
    const Kernel *kernel = worker->kernel;
    int axis = worker->bricks->lane_axis, size = dtype_size(kernel->source.type);
    return !dtype_is_float(kernel->source.type) && size <= 2 &&
           kernel->source.stride[axis] == size && !kernel->recipe.reduce.adds_to_target &&
           bin->count[axis] <= MAX_INTEGER_WIDTH && box_voxels(bin) <= MAX_INTEGER_SAMPLES;
}

// Does the work of reduce_bins() where suits_integers().
static void reduce_integer_bins(const Worker *worker, double *totals, const Box *bin,
                                int64_t lanes) {
    const View *source = &worker->kernel->source;
    int axis = worker->bricks->lane_axis;
    const char *rows[MAX_INTEGER_SAMPLES];
    IntegerBins bins = {
        .type = source->type, .rows = rows, .width = (int)bin->count[axis], .count = lanes};
    int64_t index[AXES];
    index_copy(index, bin->start);
    do
        rows[bins.row_count++] = view_at(source, index);
    while (index_advance_beside(index, bin, axis));
    worker->loops->fold_integers(worker->kernel->recipe.reduce.reducer, totals, &bins);
}

// Combines `lanes` neighbouring bins of the same shape, of which `bin` is the first. Their samples
// are loaded as patches that have a column for each bin, and a row for each step along the last
// axis on which a bin is longer than one voxel.
static void reduce_bins(const Worker *worker, double *totals, const Box *bin, int64_t lanes) {
    if (suits_integers(worker, bin)) {
        reduce_integer_bins(worker, totals, bin, lanes);
        return;
    }
    const View *source = &worker->kernel->source;
    const Reduce *reduce = &worker->kernel->recipe.reduce;
    int lane_axis = worker->bricks->lane_axis, axis = LAST_AXIS;
    while (axis > 0 && bin->count[axis] == 1)
        axis--;
    Patch from = {.type = source->type, .columns = lanes, .pitch = source->stride[axis]};
    from.step = reduce->factor[lane_axis] * source->stride[lane_axis];
    int64_t index[AXES];
    index_copy(index, bin->start);
    do {
        for (int64_t done = 0; done < bin->count[axis]; done += from.rows) {
            from.data = view_at(source, index) + done * from.pitch;
            from.rows = min_i64(bin->count[axis] - done, PATCH_VOXELS / 2 / lanes);
            Patch samples = patch_dense(worker->memory->patch, DTYPE_F64, lanes, from.rows);
            patch_load(worker, &samples, &from);
            worker->loops->fold(reduce->reducer, totals, &samples);
        }
    } while (index_advance_beside(index, bin, axis));
}

// Computes a line of totals. If the source's box cuts the last bin short, that one is done apart.
static void reduce_line(const Worker *worker, double *totals, const int64_t first[AXES],
                        int64_t lanes) {
    int axis = worker->bricks->lane_axis;
    int64_t last[AXES];
    index_copy(last, first);
    last[axis] += lanes - 1;
    Box first_bin = reduce_bin(worker->kernel, first);
    Box last_bin = reduce_bin(worker->kernel, last);
    if (last_bin.count[axis] != first_bin.count[axis])
        reduce_bins(worker, totals + --lanes, &last_bin, 1);
    reduce_bins(worker, totals, &first_bin, lanes);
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
    double *totals = (double *)worker->memory->values;
    AxisOrder order = order_with_first(order_of(&worker->kernel->target), axis);
    View values = order_lay_out(order, totals, DTYPE_F64, brick);
    int64_t count = box_voxels(brick), index[AXES];
    totals_start(worker, &values);
    index_copy(index, brick->start);
    do
        reduce_line(worker, (double *)view_at(&values, index), index, brick->count[axis]);
    while (index_advance_beside(index, brick, axis));
    if (reduce->divisor != 1)
        worker->loops->f64.apply(&(Op){OP_DIVIDE, NO_OPERAND, .value = reduce->divisor}, totals,
                                 NULL, worker->memory->shelves[0], count);
    tail_run(worker, &values);
}
