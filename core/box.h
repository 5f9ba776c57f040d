// Shapes, and boxes of voxels within them: the geometry that every layer shares. These are plain
// values, for any thread.
//
// Everything has six axes. A dataset with fewer is aligned to the right, behind axes of length 1,
// as NumPy broadcasts. So an "axis" is 0 to 5 in all of volproc, unless it is called a user's axis.
#pragma once

#include "core/text.h"

#include <stdbool.h>
#include <stddef.h>

BEGIN_C_LINKAGE

enum { AXES = 6, LAST_AXIS = AXES - 1 };

// `rank` is the number of axes that the user sees. The user's axis a is length[AXES - rank + a].
typedef struct {
    int rank;
    int64_t length[AXES];
} Shape;

// A range of indices along each axis. It is empty when any count is zero.
typedef struct {
    int64_t start[AXES];
    int64_t count[AXES];
} Box;

SHARED_INLINE int64_t min_i64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

SHARED_INLINE int64_t max_i64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

SHARED_INLINE int64_t divide_up(int64_t amount, int64_t unit) {
    return (amount + unit - 1) / unit;
}

SHARED_INLINE int64_t round_up(int64_t amount, int64_t unit) {
    return divide_up(amount, unit) * unit;
}

SHARED_INLINE int64_t extent_voxels(const int64_t count[AXES]) {
    return count[0] * count[1] * count[2] * count[3] * count[4] * count[5];
}

SHARED_INLINE int64_t box_voxels(const Box *box) {
    return extent_voxels(box->count);
}

// `lengths` holds the user's `rank` axes.
Shape shape_make(int rank, const int64_t *lengths);
// The box of all voxels of a shape.
Box shape_box(const Shape *shape);
// Counts in floating point, for a shape so large that extent_voxels() might overflow.
double shape_voxels(const Shape *shape);
// Such as "181 x 2 x 640".
Text shape_text(const Shape *shape);

Box box_intersect(const Box *a, const Box *b);

// These two cut a box into tiles of the lengths in `tile`, starting at the box's own corner. Tiles
// are numbered in C order, and those at the far edges are cut short.
int64_t box_tile_count(const Box *box, const int64_t tile[AXES]);
Box box_tile(const Box *box, const int64_t tile[AXES], int64_t number);

// Chooses a tile of at most `voxels` that keeps the fastest axes of `box` whole as far as it can.
void box_slab_tile(const Box *box, int64_t voxels, int64_t tile[AXES]);

// The smallest box of whole cells, on a grid of `cell` voxels from the origin, that holds `box`.
Box box_round_out(const Box *box, const int64_t cell[AXES]);

// Merges neighbours whose union is a box, in place, and returns how many boxes are left. The boxes
// must not overlap, and their order changes.
size_t boxes_coalesce(Box *boxes, size_t count);

END_C_LINKAGE
