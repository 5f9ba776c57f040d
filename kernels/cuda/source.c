#include "kernels/cuda/source.h"

#include "kernels/position.h"

#include <stdlib.h>

static bool source_has_quads(const IndexedSource *source, int quad_axis) {
    for (int axis = 0; axis < AXES; axis++) {
        const SourceAxis *other = &source->axis[axis];
        if (axis != quad_axis && other->count > 1 && other->stride % (QUAD * source->size) != 0)
            return false;
    }
    return llabs(source->axis[quad_axis].stride) == source->size && !source->axis[quad_axis].table;
}

static void source_find_quads(IndexedSource *source, int quad_axis) {
    const SourceAxis *along = &source->axis[quad_axis];
    int64_t place = (intptr_t)source->data / source->size;
    int64_t first = along->start + (along->stride > 0 ? -place : place - (QUAD - 1));
    source->quad_phase = (int)(first & (QUAD - 1));
    source->quad_span =
        source_has_quads(source, quad_axis) ? (QUAD - 1) * along->stride : INT64_MAX;
}

IndexedSource source_make(const Kernel *kernel, const Frame *frame, int quad_axis) {
    const View *view = &kernel->source;
    IndexedSource source = {.data = view->data, .type = view->type, .size = dtype_size(view->type)};
    for (int i = 0; i < AXES; i++) {
        int axis = frame->axes[i].axis;
        source.axis[i] = (SourceAxis){.origin = frame->axes[i].origin,
                                      .direction = frame->axes[i].direction,
                                      .start = view->box.start[axis],
                                      .count = view->box.count[axis],
                                      .stride = view->stride[axis]};
        if (kernel->recipe.primitive == PRIMITIVE_TAKE && kernel->recipe.take_axis == axis) {
            source.axis[i].table = view_at(&kernel->indices, kernel->target.box.start);
            source.axis[i].table_stride = kernel->indices.stride[axis];
        }
    }
    source_find_quads(&source, quad_axis);
    return source;
}

int resample_row(const Resample *resample, int kernel_axis) {
    int row = resample->axis_count - 1;
    while (row >= 0 && resample->axis[row] != kernel_axis)
        row--;
    return row;
}

static Coordinate coordinate_of_batch(int axis) {
    Coordinate coordinate = {
        .axis = axis, .highest = INT64_MAX, .length = INT64_MAX, .mode = MODE_GRID_CONSTANT};
    coordinate.slope[axis] = 1;
    return coordinate;
}

static Coordinate coordinate_of_row(const Resample *resample, const Frame *frame, int row) {
    int64_t slack = position_slack(resample->mode, resample->order);
    Coordinate coordinate = {.axis = frame_find(frame, resample->axis[row]),
                             .order = resample->order,
                             .offset = position_term(resample->offset[row], 1),
                             .lowest = -slack,
                             .highest = (resample->length[row] - 1) * POSITION_ONE + slack,
                             .length = resample->length[row],
                             .mode = resample->mode};
    for (int column = 0; column < resample->axis_count; column++)
        coordinate.slope[frame_find(frame, resample->axis[column])] = resample->matrix[row][column];
    return coordinate;
}

void coordinates_make(const Resample *resample, const Frame *frame, int first, int count,
                      Coordinate *coordinates) {
    for (int axis = first; axis < first + count; axis++)
        if (resample_row(resample, frame->axes[axis].axis) < 0)
            *coordinates++ = coordinate_of_batch(axis);
    for (int row = 0; row < resample->axis_count; row++)
        *coordinates++ = coordinate_of_row(resample, frame, row);
}
