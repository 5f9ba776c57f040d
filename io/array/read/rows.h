// Passes over all the voxels of a view with positive strides, a row at a time. The tasks that read
// use these to finish their part of a view, which must not be empty. Any thread may call them.
#pragma once

#include "core/view.h"

// Moves on to the corner of a box's next tile in C order, and is false after the last. `at` starts
// at the box's own corner.
static inline bool next_tile(const Box *box, const int64_t tile[AXES], int64_t at[AXES]) {
    for (int axis = LAST_AXIS; axis >= 0; axis--) {
        at[axis] += tile[axis];
        if (at[axis] < box->start[axis] + box->count[axis])
            return true;
        at[axis] = box->start[axis];
    }
    return false;
}

// Whether the voxels lie in C order without gaps.
bool view_is_dense(const View *view);

// Copies the box of `to` from a view that holds it. That view's axes may lie in any order.
void view_gather(const View *to, const View *from);

// Reverses the bytes of each voxel.
void view_swap_bytes(const View *view);

// Sets each voxel to the one at `value`.
void view_fill(const View *view, const char *value);
