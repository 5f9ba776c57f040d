// Warps on the CPU, which pool threads run.
//
// As in resample.c, a brick's points are located once for all members of its batch, and the samples
// under them are loaded before they are interpolated. Here only the positions themselves say how
// large that footprint is. If it is too large, the points are taken in halves. Points that are
// scattered all over the source share no samples, and are left to the per-voxel reference.
#include "kernels/cpu/points.h"
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/samples.h"
#include "kernels/cpu/tail.h"
#include "kernels/voxel.h"

enum {
    BRICK_VOXELS = 256 << 10,
    FEWEST_POINTS = 32,        // No more than these are not worth halving.
    MOST_SAMPLES_A_POINT = 64, // A footprint with more is mostly loaded in vain.
};

static bool positions_vary(const Kernel *kernel, int axis) {
    for (int row = 0; row < kernel->recipe.resample.axis_count; row++)
        if (kernel->positions[row].stride[axis] != 0)
            return true;
    return false;
}

// The part of a box that shares its points: one index along each axis where the position varies.
static Box box_of_batch(const Kernel *kernel, Box box) {
    for (int axis = 0; axis < AXES; axis++)
        if (is_resampled(&kernel->recipe.resample, axis) || positions_vary(kernel, axis))
            box.count[axis] = 1;
    return box;
}

// The points' tile doubles along each resampled axis in turn, and twice as fast along the last.
void warp_plan(const Kernel *kernel, Bricks *bricks) {
    const Resample *resample = &kernel->recipe.resample;
    const Box *box = &kernel->target.box;
    for (int64_t side = 2; side <= MAX_WARP_POINTS; side *= 2)
        for (int row = resample->axis_count - 1; row >= 0; row--) {
            int64_t *length = &bricks->tile[resample->axis[row]];
            int64_t room = MAX_WARP_POINTS / (extent_voxels(bricks->tile) / *length);
            int64_t wanted = row == resample->axis_count - 1 ? 4 * side : side;
            *length = min_i64(min_i64(wanted, room), box->count[resample->axis[row]]);
        }
    Box batch = box_of_batch(kernel, *box);
    order_grow_tile(order_of(&kernel->source), &batch, BRICK_VOXELS, bricks->tile);
}

// The least and the greatest of some positions along one resampled axis.
typedef struct {
    int64_t least, most;
} PositionSpan;

static PositionSpan range_with(PositionSpan range, int64_t position) {
    return (PositionSpan){min_i64(range.least, position), max_i64(range.most, position)};
}

// Computes the positions of a box's points along one resampled axis, in C order.
static PositionSpan positions_load(const Kernel *kernel, const Box *points, int row,
                                   int64_t *position) {
    const Resample *resample = &kernel->recipe.resample;
    const View *view = &kernel->positions[row];
    int64_t count = points->count[LAST_AXIS], stride = view->stride[LAST_AXIS], index[AXES];
    int64_t step = resample->is_shift && resample->axis[row] == LAST_AXIS ? POSITION_ONE : 0;
    PositionSpan range = {INT64_MAX, INT64_MIN};
    index_copy(index, points->start);
    do {
        const char *at = view_at(view, index);
        int64_t affine = position_of(resample, row, index);
        if (stride == 0) {
            int64_t first =
                affine + position_warp_term(resample->is_shift, load_f64(view->type, at));
            for (int64_t i = 0; i < count; i++)
                position[i] = first + i * step;
            range = range_with(range_with(range, first), position[count - 1]);
        }
        for (int64_t i = 0; stride != 0 && i < count; i++) {
            double voxel = load_f64(view->type, at + i * stride);
            position[i] = affine + i * step + position_warp_term(resample->is_shift, voxel);
            range = range_with(range, position[i]);
        }
        position += count;
    } while (index_advance_beside(index, points, LAST_AXIS));
    return range;
}

// Narrows the ranges to the points that read the source, unless all do.
static void ranges_keep_inside(const Resample *resample, const PositionLine *line,
                               PositionSpan *ranges) {
    int64_t slack = position_slack(resample->mode, resample->order);
    bool has_outside = false;
    for (int row = 0; row < resample->axis_count; row++)
        has_outside |= position_is_outside(ranges[row].least, resample->length[row], slack) ||
                       position_is_outside(ranges[row].most, resample->length[row], slack);
    if (!has_outside)
        return;
    for (int row = 0; row < resample->axis_count; row++)
        ranges[row] = (PositionSpan){INT64_MAX, INT64_MIN};
    for (int64_t i = 0; i < line->count; i++) {
        bool is_outside = false;
        for (int row = 0; row < resample->axis_count; row++)
            is_outside |= position_is_outside(line->term[row][i], resample->length[row], slack);
        for (int row = 0; !is_outside && row < resample->axis_count; row++)
            ranges[row] = range_with(ranges[row], line->term[row][i]);
    }
}

// Gives the line the positions of a box's points, and fits the footprint to those that read the
// source. Returns the number of samples for each member, which is 0 if there are no such points.
static double footprint_fit(const Worker *worker, const Box *points, PositionLine *line,
                            Box *footprint) {
    const Resample *resample = &worker->kernel->recipe.resample;
    PositionSpan ranges[MAX_RESAMPLED_AXES] = {0};
    for (int row = 0; row < resample->axis_count; row++) {
        ranges[row] = positions_load(worker->kernel, points, row, worker->memory->position[row]);
        line->term[row] = worker->memory->position[row];
    }
    ranges_keep_inside(resample, line, ranges);
    if (ranges[0].least > ranges[0].most)
        return 0;
    double samples = 1;
    for (int row = 0; row < resample->axis_count; row++) {
        line_set_footprint(line, footprint, resample, row, ranges[row].least, ranges[row].most);
        samples *= (double)footprint->count[resample->axis[row]];
    }
    return samples;
}

static void run_each_voxel(Worker *worker, const Box *box) {
    LossCounts losses = {0};
    int64_t index[AXES];
    index_copy(index, box->start);
    do
        voxel_run(worker->kernel, index, &losses);
    while (index_advance_beside(index, box, AXES));
    worker->losses.saturated += losses.saturated;
    worker->losses.non_finite += losses.non_finite;
}

static Points points_locate(const Worker *worker, const PositionLine *line, const Box *footprint) {
    const Resample *resample = &worker->kernel->recipe.resample;
    Points points = {resample->axis_count, resample->order, .offset = worker->memory->offset};
    for (int row = resample->axis_count - 1, stride = 1; row >= 0; row--) {
        points.fraction[row] = worker->memory->fraction[row];
        points.stride[row] = stride;
        stride *= (int)footprint->count[resample->axis[row]];
    }
    worker->loops->locate(&points, line);
    return points;
}

// Interpolates all members of a box, as many at a time as fit. The resampled axes are the last, so
// in C order each member's samples lie together, and so do its values.
static void run_members(Worker *worker, const Box *box, const Box *footprint, const Points *points,
                        int64_t samples) {
    DType type = sample_type(worker->kernel);
    int size = dtype_size(type), first_resampled = AXES - points->axis_count;
    int64_t most = min_i64(MAX_POINTS / points->count, SAMPLE_BYTES / size / samples), tile[AXES];
    box_slab_tile(box, most * points->count, tile);
    for (int64_t number = 0, groups = box_tile_count(box, tile); number < groups; number++) {
        Box group = box_tile(box, tile, number), under = group;
        for (int axis = first_resampled; axis < AXES; axis++) {
            under.start[axis] = footprint->start[axis];
            under.count[axis] = footprint->count[axis];
        }
        View loaded = view_dense(worker->memory->samples, type, &under);
        View values = view_dense(worker->memory->values, type, &group);
        samples_load(worker, &loaded);
        for (int64_t member = 0; member < box_voxels(&group) / points->count; member++)
            points_resample(worker, points, values.data + member * points->count * size,
                            loaded.data + member * samples * size, 1);
        tail_run(worker, &values);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): each level halves the points.
void warp_run(Worker *worker, const Box *brick) {
    const Kernel *kernel = worker->kernel;
    int rows = kernel->recipe.resample.axis_count;
    Box points = *brick, footprint = {0};
    for (int axis = 0; axis < AXES - rows; axis++)
        points.count[axis] = 1;
    PositionLine line = {.count = box_voxels(&points)};
    double samples = footprint_fit(worker, &points, &line, &footprint);
    if (samples == 0) {
        View fill = samples_of_fill(worker, brick);
        tail_run(worker, &fill);
    } else if (samples * dtype_size(sample_type(kernel)) <= SAMPLE_BYTES &&
               samples <= (double)(MOST_SAMPLES_A_POINT * line.count)) {
        Points located = points_locate(worker, &line, &footprint);
        run_members(worker, brick, &footprint, &located, (int64_t)samples);
    } else if (line.count <= FEWEST_POINTS) {
        run_each_voxel(worker, brick);
    } else {
        for (int half = 0; half < 2; half++) {
            Box part = box_half(&points, half);
            memcpy(part.count, brick->count, (size_t)(AXES - rows) * sizeof *part.count);
            warp_run(worker, &part);
        }
    }
}
