// Sorts axes into the order in which a view has them in memory, and shapes tiles and temporary
// arrays to follow such an order, so that the CPU back end reads and writes long runs. These are
// pure functions, for any thread.
#pragma once

#include "core/box_walk.h"
#include "core/view.h"

enum { NO_AXIS = -1 };

// The fastest axis, which has the shortest stride, comes first.
typedef struct {
    int axis[AXES];
} AxisOrder;

// Axes that have one voxel, or that are broadcast, come last.
AxisOrder order_of(const View *view);

// These two move one axis, and keep the others in order.
AxisOrder order_with_first(AxisOrder order, int axis);
AxisOrder order_with_last(AxisOrder order, int axis);

// A dense view of a box, with its axes in this order in memory.
View order_lay_out(AxisOrder order, void *data, DType type, const Box *box);

// Lengthens a tile, along the fastest axes first, as far as the box and the limit of `voxels`
// allow.
void order_grow_tile(AxisOrder order, const Box *box, int64_t voxels, int64_t tile[AXES]);
