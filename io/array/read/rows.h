// Passes over all the voxels of a view with positive strides, a row at a time. The tasks that read
// use these to finish their part of a view, which must not be empty. Any thread may call them.
#pragma once

#include "core/view.h"

// Whether the voxels lie in C order without gaps.
bool view_is_dense(const View *view);

// Copies the box of `to` from a view that holds it. That view's axes may lie in any order.
void view_gather(const View *to, const View *from);

// Reverses the bytes of each voxel.
void view_swap_bytes(const View *view);

// Sets each voxel to the one at `value`.
void view_fill(const View *view, const char *value);
