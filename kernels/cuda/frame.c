#include "kernels/cuda/frame.h"

#include "kernels/buffer.h"

#include <stdlib.h>

static void frame_set_view(Frame *frame, int number, const View *view, const Box *box) {
    frame->data[number] = view_at(view, box->start);
    frame->type[number] = view->type;
    for (int i = 0; i < AXES; i++) {
        FrameAxis *axis = &frame->axes[i];
        axis->stride[number] = axis->count > 1 ? view->stride[axis->axis] : 0;
    }
}

static int64_t axis_rank(const FrameAxis *axis) {
    return axis->count > 1 ? llabs(axis->stride[VIEW_TARGET]) : INT64_MAX;
}

static void frame_sort(Frame *frame) {
    for (int from = 1; from < AXES; from++) {
        int to = from;
        while (to > 0 && axis_rank(&frame->axes[from]) < axis_rank(&frame->axes[to - 1]))
            to--;
        frame_promote(frame, from, to);
    }
}

Frame frame_make(const Kernel *kernel) {
    const Box *box = &kernel->target.box;
    Frame frame = {.view_count = VIEW_OPERAND + kernel->recipe.operand_count};
    for (int axis = 0; axis < AXES; axis++)
        frame.axes[LAST_AXIS - axis] = (FrameAxis){
            .axis = axis, .count = box->count[axis], .origin = box->start[axis], .direction = 1};
    frame_set_view(&frame, VIEW_TARGET, &kernel->target, box);
    for (int i = 0; i < kernel->recipe.operand_count; i++)
        frame_set_view(&frame, VIEW_OPERAND + i, &kernel->operand[i], box);
    frame.type[VIEW_SOURCE] = kernel->source.type;
    frame_sort(&frame);
    return frame;
}

static bool axis_continues(const FrameAxis *inner, const FrameAxis *outer) {
    for (int view = 0; view < MAX_VIEWS; view++)
        if (outer->stride[view] != inner->stride[view] * inner->count)
            return false;
    return outer->count > 1;
}

// Merges axes that are contiguous with each other in every view. A LANE axis that is already long
// is left alone, since threads need a LINE axis too.
static void frame_merge(Frame *frame) {
    for (int i = 0; i < LAST_AXIS;) {
        FrameAxis *inner = &frame->axes[i], *outer = inner + 1;
        bool is_long_lane = i == LANE && inner->count * inner->stride[VIEW_TARGET] >= PITCH_UNIT;
        if (is_long_lane || !axis_continues(inner, outer)) {
            i++;
            continue;
        }
        inner->count *= outer->count;
        *outer = (FrameAxis){.axis = outer->axis, .count = 1};
        frame_sort(frame);
    }
}

bool frame_make_copy(const Kernel *kernel, Frame *frame) {
    const Box *box = &kernel->target.box;
    Box held = box_intersect(box, &kernel->source.box);
    if (kernel->recipe.primitive != PRIMITIVE_COPY || box_voxels(&held) != box_voxels(box))
        return false;
    *frame = frame_make(kernel);
    frame_set_view(frame, VIEW_SOURCE, &kernel->source, box);
    for (int axis = 0; axis < AXES; axis++)
        if (frame->axes[axis].stride[VIEW_TARGET] < 0)
            frame_flip(frame, axis);
    frame_merge(frame);
    return true;
}

Frame frame_make_reduction(const Kernel *kernel) {
    Frame frame = frame_make(kernel);
    int64_t corner[AXES];
    for (FrameAxis *axis = frame.axes; axis < frame.axes + AXES; axis++) {
        int64_t factor = kernel->recipe.reduce.factor[axis->axis];
        corner[axis->axis] = axis->origin * factor;
        axis->stride[VIEW_SOURCE] = factor * kernel->source.stride[axis->axis];
    }
    frame.data[VIEW_SOURCE] = view_at(&kernel->source, corner);
    return frame;
}

void frame_flip(Frame *frame, int axis) {
    FrameAxis *flipped = &frame->axes[axis];
    flipped->origin += (flipped->count - 1) * flipped->direction;
    flipped->direction = -flipped->direction;
    for (int view = 0; view < frame->view_count; view++) {
        frame->data[view] += (flipped->count - 1) * flipped->stride[view];
        flipped->stride[view] = -flipped->stride[view];
    }
}

void frame_promote(Frame *frame, int from, int to) {
    FrameAxis moved = frame->axes[from];
    for (int axis = from; axis > to; axis--)
        frame->axes[axis] = frame->axes[axis - 1];
    frame->axes[to] = moved;
}

int frame_find(const Frame *frame, int kernel_axis) {
    int axis = 0;
    while (frame->axes[axis].axis != kernel_axis)
        axis++;
    return axis;
}

static int64_t view_distance(const View *view, int axis) {
    bool moves = view->box.count[axis] > 1 && view->stride[axis] != 0;
    return moves ? llabs(view->stride[axis]) : INT64_MAX;
}

int frame_source_axis(const Frame *frame, const View *source, int among) {
    int nearest = LANE;
    for (int axis = LINE; axis < among; axis++)
        if (view_distance(source, frame->axes[axis].axis) <
            view_distance(source, frame->axes[nearest].axis))
            nearest = axis;
    return nearest;
}

bool frame_rows_align(const Frame *frame, int view, int row_axis, int bytes) {
    for (int axis = 0; axis < AXES; axis++)
        if (axis != row_axis && frame->axes[axis].stride[view] % bytes != 0)
            return false;
    return true;
}

Divisor divisor_make(uint32_t value) {
    uint32_t shift = 0;
    while ((UINT64_C(1) << shift) < value)
        shift++;
    uint64_t excess = (UINT64_C(1) << shift) - value;
    return (Divisor){value, (uint32_t)((excess << 32) / value + 1), shift};
}

int extent_fit(int64_t count, int most, int unit) {
    return (int)round_up(divide_up(count, divide_up(count, most)), count > unit ? unit : QUAD);
}

bool grid_make(const Frame *frame, const int extent[CELL_AXES], CellGrid *grid) {
    int64_t total = 1;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t count = frame->axes[axis].count;
        int64_t cells = divide_up(count, axis < CELL_AXES ? extent[axis] : 1);
        total *= cells;
        if (total > INT32_MAX)
            return false;
        grid->cells[axis] = divisor_make((uint32_t)cells);
        if (axis < CELL_AXES) {
            grid->extent[axis] = extent[axis];
            grid->last_extent[axis] = (int)(count - (cells - 1) * extent[axis]);
        }
    }
    grid->total = (uint32_t)total;
    return true;
}

CellView cell_view_make(const Frame *frame, const CellGrid *grid, int view) {
    DType type = frame->type[view];
    CellView made = {.data = frame->data[view], .type = type, .size = dtype_size(type)};
    for (int axis = 0; axis < AXES; axis++) {
        int64_t stride = frame->axes[axis].stride[view];
        made.cell_stride[axis] = axis < CELL_AXES ? stride * grid->extent[axis] : stride;
        if (axis < CELL_AXES)
            made.stride[axis] = stride;
    }
    int quad_bytes = QUAD * made.size;
    int64_t lowest = (intptr_t)made.data + min_i64(0, (QUAD - 1) * made.stride[LANE]);
    made.has_quads = llabs(made.stride[LANE]) == made.size && lowest % quad_bytes == 0 &&
                     frame_rows_align(frame, view, LANE, quad_bytes) &&
                     (view != VIEW_TARGET || made.stride[LANE] > 0);
    return made;
}
