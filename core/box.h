// Shapes and boxes. Everything has six axes: a dataset with fewer is aligned to the right, behind
// axes of length 1, as NumPy broadcasts. An "axis" is 0 to 5 unless it is called a user's axis.
#pragma once

#include "core/text.h"

#include <stdbool.h>
#include <stddef.h>

BEGIN_C_LINKAGE

enum { AXES = 6, LAST_AXIS = AXES - 1 };

// The user's axis a is length[AXES - rank + a].
typedef struct {
    int rank;
    int64_t length[AXES];
} Shape;

// Empty when any count is zero.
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

Shape shape_make(int rank, const int64_t *lengths);
Box shape_box(const Shape *shape);
// For a shape that may be too large for extent_voxels().
double shape_voxels(const Shape *shape);
// Such as "181 x 2 x 640".
Text shape_text(const Shape *shape);

Box box_intersect(const Box *a, const Box *b);

// `box` cut into tiles of `tile` voxels from its corner, numbered in C order.
int64_t box_tile_count(const Box *box, const int64_t tile[AXES]);
Box box_tile(const Box *box, const int64_t tile[AXES], int64_t number);

// The tile that cuts `box` along its slowest axes into pieces of at most `voxels`.
void box_slab_tile(const Box *box, int64_t voxels, int64_t tile[AXES]);

// The smallest box of whole cells, on a grid of `cell` voxels from the origin, that holds `box`.
Box box_round_out(const Box *box, const int64_t cell[AXES]);

// Joins disjoint boxes that together form a box, and returns how many are left.
size_t boxes_coalesce(Box *boxes, size_t count);

END_C_LINKAGE
