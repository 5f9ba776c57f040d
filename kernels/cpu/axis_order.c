#include "kernels/cpu/axis_order.h"

#include <stdlib.h>

static int64_t distance_along(const View *view, int axis) {
    bool moves = view->box.count[axis] > 1 && view->stride[axis] != 0;
    return moves ? llabs(view->stride[axis]) : INT64_MAX;
}

AxisOrder order_of(const View *view) {
    AxisOrder order = {{0}};
    for (int placed = 0; placed < AXES; placed++) {
        int axis = LAST_AXIS - placed, place = placed;
        int64_t distance = distance_along(view, axis);
        for (; place > 0 && distance_along(view, order.axis[place - 1]) > distance; place--)
            order.axis[place] = order.axis[place - 1];
        order.axis[place] = axis;
    }
    return order;
}

// Lists the other axes in order from place `first` on, and puts `axis` in the place that is left.
static AxisOrder order_around(AxisOrder order, int axis, int first) {
    AxisOrder moved = {{axis, axis, axis, axis, axis, axis}};
    for (int place = 0; place < AXES; place++)
        if (order.axis[place] != axis)
            moved.axis[first++] = order.axis[place];
    return moved;
}

AxisOrder order_with_first(AxisOrder order, int axis) {
    return order_around(order, axis, 1);
}

AxisOrder order_with_last(AxisOrder order, int axis) {
    return order_around(order, axis, 0);
}

View order_lay_out(AxisOrder order, void *data, DType type, const Box *box) {
    View view = {.data = data, .type = type, .box = *box};
    int64_t stride = dtype_size(type);
    for (int place = 0; place < AXES; place++) {
        view.stride[order.axis[place]] = stride;
        stride *= box->count[order.axis[place]];
    }
    return view;
}

void order_grow_tile(AxisOrder order, const Box *box, int64_t voxels, int64_t tile[AXES]) {
    for (int place = 0; place < AXES; place++) {
        int axis = order.axis[place];
        int64_t room = voxels / (extent_voxels(tile) / tile[axis]);
        tile[axis] = max_i64(tile[axis], min_i64(box->count[axis], room));
    }
}
