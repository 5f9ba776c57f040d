// Axes in the order that memory has them, and tiles and scratch arrays that follow such an order.
#pragma once

#include "core/view.h"

enum { NO_AXIS = -1 };

// The fastest first.
typedef struct {
    int axis[AXES];
} Order;

// Axes along which the view does not move come last.
Order order_of(const View *view);

Order order_with_first(Order order, int axis);
Order order_with_last(Order order, int axis);

// With no padding.
View order_lay_out(Order order, void *data, DType type, const Box *box);

// Lengthens a tile within the box, along the fastest axes first, up to `voxels`.
void order_grow_tile(Order order, const Box *box, int64_t voxels, int64_t tile[AXES]);
