// Resampling on the CPU, which pool threads run.
//
// The points of a brick are its positions along the resampled axes. The members of its batch are
// its indices along the other axes, such as the slices of a stack. All members have the same
// points, so those are located once. The members are then taken a group at a time: the group's
// footprint, which is the box of samples under the points, is loaded and then interpolated.
//
// Where memory suits it, each lane of a SIMD vector works on a different member. Otherwise the
// vectors run along the points.
#include "kernels/cpu/points.h"
#include "kernels/cpu/primitives.h"
#include "kernels/cpu/samples.h"
#include "kernels/cpu/tail.h"

enum {
    LEAST_LANES = 8, // A shorter batch axis would leave vectors part empty.
    ROW_BIAS = 2,    // Tiles are about this many times longer along the target's rows than across.
    ROW_BYTES = 512, // The most that a group takes from each row, where its lanes run along rows.
    BRICK_VOXELS = 256 << 10,
};

// An upper bound on the samples under any tile of this size. It is a double, since the entries of a
// matrix may be huge. The 1e-3 covers the rounding of positions.
static double footprint_bound(const Resample *resample, const int64_t tile[AXES]) {
    double samples = 1;
    for (int row = 0; row < resample->axis_count; row++) {
        double reach = 1e-3;
        for (int column = 0; column < resample->axis_count; column++)
            reach +=
                fabs(resample->matrix[row][column]) * (double)(tile[resample->axis[column]] - 1);
        samples *= ceil(reach) + resample->order + 1;
    }
    return samples;
}

// Chooses a batch axis for vectors to run along, or none. Along such an axis the taps of all lanes
// are adjacent, and need no gathering. Unless it is the source's fastest axis, that costs a
// transpose on the way in and out, which only the many taps of order 3 repay.
static int choose_lane_axis(const Kernel *kernel) {
    const Resample *resample = &kernel->recipe.resample;
    AxisOrder order = order_of(&kernel->source);
    int places = resample->order == 3 ? AXES : 1;
    for (int place = 0; place < places; place++) {
        int axis = order.axis[place];
        if (!is_resampled(resample, axis) &&
            kernel->target.box.count[axis] >= (place == 0 ? LEAST_LANES : 2 * LEAST_LANES))
            return axis;
    }
    return NO_AXIS;
}

// Chooses a brick's lengths along the resampled axes. It doubles the shortest side for as long as
// points and samples fit the thread's memory, since a compact tile has the smallest footprint.
static void plan_points(const Kernel *kernel, int64_t lanes, int64_t tile[AXES]) {
    const Resample *resample = &kernel->recipe.resample;
    int64_t lane_bytes = lanes * dtype_size(sample_type(kernel));
    int64_t most_points = min_i64(MAX_POINTS, VALUE_BYTES / lane_bytes), limit[AXES];
    int row_axis = order_of(&kernel->target).axis[0];
    for (int axis = 0; axis < AXES; axis++)
        limit[axis] =
            is_resampled(resample, axis) ? min_i64(kernel->target.box.count[axis], MAX_LINE) : 1;
    for (;;) {
        int shortest = NO_AXIS;
        int64_t least = INT64_MAX;
        for (int axis = LAST_AXIS; axis >= 0; axis--) {
            int64_t length = tile[axis] * (axis == row_axis ? 1 : ROW_BIAS);
            if (tile[axis] < limit[axis] && length < least)
                shortest = axis, least = length;
        }
        if (shortest == NO_AXIS)
            return;
        int64_t before = tile[shortest];
        tile[shortest] = min_i64(2 * before, limit[shortest]);
        if (extent_voxels(tile) > most_points ||
            footprint_bound(resample, tile) * (double)lane_bytes > SAMPLE_BYTES)
            tile[shortest] = limit[shortest] = before;
    }
}

void resample_plan(const Kernel *kernel, Bricks *bricks) {
    const Resample *resample = &kernel->recipe.resample;
    int size = dtype_size(sample_type(kernel));
    AxisOrder order = order_of(&kernel->source);
    int lane_axis = bricks->lane_axis = choose_lane_axis(kernel);
    int64_t lanes = lane_axis == NO_AXIS
                        ? 1
                        : min_i64(kernel->target.box.count[lane_axis],
                                  (lane_axis == order.axis[0] ? ROW_BYTES : 64) / size);
    plan_points(kernel, lanes, bricks->group);

    // With few points there is room for more members in a group, which means fewer calls.
    int64_t points = extent_voxels(bricks->group);
    int64_t members =
        min_i64(MAX_POINTS / points,
                SAMPLE_BYTES / size / (int64_t)footprint_bound(resample, bricks->group));
    Box batch = kernel->target.box;
    for (int row = 0; row < resample->axis_count; row++)
        batch.count[resample->axis[row]] = 1;
    if (lane_axis != NO_AXIS) {
        bricks->group[lane_axis] = lanes;
        order = order_with_first(order, lane_axis);
    }
    order_grow_tile(order, &batch, points * members, bricks->group);
    for (int axis = 0; axis < AXES; axis++)
        bricks->tile[axis] = bricks->group[axis];
    order_grow_tile(order, &batch, BRICK_VOXELS, bricks->tile);
}

// Where one brick's points and samples lie. It is the same for all groups of the brick.
typedef struct {
    Box footprint;     // Along the resampled axes.
    PositionLine line; // With its base at the offset, before any term.
    AxisOrder sample_order, value_order;
    int column[MAX_RESAMPLED_AXES]; // Of the matrix, in the order of the points: the fastest first.
    Points points;
} BrickGeometry;

// For one row of the matrix, tabulates the terms of the brick's positions and finds the range of
// samples that they read. Returns false if the whole brick is outside the source.
static bool geometry_bound_row(BrickGeometry *geometry, const Worker *worker, const Box *brick,
                               int row) {
    const Resample *resample = &worker->kernel->recipe.resample;
    int64_t offset = position_term(resample->offset[row], 1), least = offset, most = offset;
    for (int column = 0; column < resample->axis_count; column++) {
        int64_t *terms = worker->memory->term[row][column];
        int64_t start = brick->start[resample->axis[column]];
        int64_t count = brick->count[resample->axis[column]];
        for (int64_t i = 0; i < count; i++)
            terms[i] = position_term(resample->matrix[row][column], start + i);
        least += min_i64(terms[0], terms[count - 1]);
        most += max_i64(terms[0], terms[count - 1]);
    }
    int64_t slack = position_slack(resample->mode, resample->order);
    least = max_i64(least, -slack);
    most = min_i64(most, (resample->length[row] - 1) * POSITION_ONE + slack);
    if (least > most)
        return false;

    line_set_footprint(&geometry->line, &geometry->footprint, resample, row, least, most);
    geometry->line.base[row] += offset;
    return true;
}

// Lays out the samples and the values. The batch axes have the same order in both. They are the
// fastest axes if vectors run along them, and otherwise the slowest.
static void geometry_choose_orders(BrickGeometry *geometry, const Worker *worker) {
    const Resample *resample = &worker->kernel->recipe.resample;
    AxisOrder target = order_of(&worker->kernel->target);
    int lane_axis = worker->bricks->lane_axis;
    if (lane_axis != NO_AXIS)
        target = order_with_first(target, lane_axis);
    int batch_place = lane_axis == NO_AXIS ? resample->axis_count : 0;
    int first_point_place = lane_axis == NO_AXIS ? 0 : AXES - resample->axis_count, depth = 0;
    for (int place = 0; place < AXES; place++) {
        int axis = target.axis[place];
        if (!is_resampled(resample, axis)) {
            geometry->sample_order.axis[batch_place] = axis;
            geometry->value_order.axis[batch_place++] = axis;
            continue;
        }
        while (resample->axis[geometry->column[depth]] != axis)
            geometry->column[depth]++;
        geometry->value_order.axis[first_point_place + depth] = axis;
        geometry->sample_order.axis[first_point_place + depth] =
            resample->axis[resample->axis_count - 1 - depth];
        depth++;
    }
}

// Turns the brick's positions into points. Their offsets depend on the number of lanes, which is
// kept as the stride of the last resampled axis, so they are located again if a group has fewer.
static void geometry_locate(BrickGeometry *geometry, const Worker *worker, const Box *brick,
                            int64_t lanes) {
    const Resample *resample = &worker->kernel->recipe.resample;
    WorkerMemory *memory = worker->memory;
    int axis_count = resample->axis_count;
    Points *points = &geometry->points;
    *points =
        (Points){.axis_count = axis_count, .order = resample->order, .offset = memory->offset};
    int64_t count[MAX_RESAMPLED_AXES] = {1, 1, 1}, stride = lanes;
    PositionLine line = geometry->line;
    for (int row = axis_count - 1; row >= 0; row--) {
        points->fraction[row] = memory->fraction[row];
        points->stride[row] = (int32_t)stride;
        stride *= geometry->footprint.count[resample->axis[row]];
        line.term[row] = memory->term[row][geometry->column[0]];
        count[row] = brick->count[resample->axis[geometry->column[row]]];
    }
    line.count = count[0];
    for (int64_t slow = 0; slow < count[2]; slow++)
        for (int64_t middle = 0; middle < count[1]; middle++) {
            for (int row = 0; row < axis_count; row++)
                line.base[row] =
                    geometry->line.base[row] +
                    (axis_count > 1 ? memory->term[row][geometry->column[1]][middle] : 0) +
                    (axis_count > 2 ? memory->term[row][geometry->column[2]][slow] : 0);
            worker->loops->locate(points, &line);
        }
}

static void geometry_run_group(BrickGeometry *geometry, Worker *worker, const Box *group) {
    const Resample *resample = &worker->kernel->recipe.resample;
    DType type = sample_type(worker->kernel);
    Box footprint = *group;
    int64_t members = box_voxels(group);
    for (int row = 0; row < resample->axis_count; row++) {
        int axis = resample->axis[row];
        footprint.start[axis] = geometry->footprint.start[axis];
        footprint.count[axis] = geometry->footprint.count[axis];
        members /= group->count[axis];
    }
    int64_t lanes = worker->bricks->lane_axis == NO_AXIS ? 1 : members;
    if (geometry->points.stride[resample->axis_count - 1] != lanes)
        geometry_locate(geometry, worker, group, lanes);

    View samples = order_lay_out(geometry->sample_order, worker->memory->samples, type, &footprint);
    View values = order_lay_out(geometry->value_order, worker->memory->values, type, group);
    samples_load(worker, &samples);
    int64_t value_bytes = geometry->points.count * dtype_size(type);
    int64_t sample_bytes = box_voxels(&footprint) / members * dtype_size(type);
    for (int64_t member = 0; member < members; member += lanes)
        points_resample(worker, &geometry->points, values.data + member * value_bytes,
                        samples.data + member * sample_bytes, lanes);
    tail_run(worker, &values);
}

void resample_run(Worker *worker, const Box *brick) {
    BrickGeometry geometry = {0};
    for (int row = 0; row < worker->kernel->recipe.resample.axis_count; row++)
        if (!geometry_bound_row(&geometry, worker, brick, row)) {
            View fill = samples_of_fill(worker, brick);
            tail_run(worker, &fill);
            return;
        }
    geometry_choose_orders(&geometry, worker);
    int64_t groups = box_tile_count(brick, worker->bricks->group);
    for (int64_t number = 0; number < groups; number++) {
        Box group = box_tile(brick, worker->bricks->group, number);
        geometry_run_group(&geometry, worker, &group);
    }
}
