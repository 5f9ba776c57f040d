// Says which source voxels lie in a filter's window. The planner and every kernel share these
// functions, so no voxel reads outside the box that was planned for it. They are pure, for any
// thread of the host or the GPU.
#pragma once

#include "kernels/position.h"

// How many of the window's voxels come before its centre. As in SciPy, an even window has one more
// before than after.
SHARED_INLINE int window_before(const Window *window, int axis) {
    return window->size[axis] / 2;
}

SHARED_INLINE int64_t window_voxels(const Window *window) {
    int64_t voxels = 1;
    for (int axis = 0; axis < AXES; axis++)
        voxels *= window->size[axis];
    return voxels;
}

// Like mode_extend(), but it also knows MODE_WRAP, which the resampling kernels need not test for.
SHARED_INLINE int64_t mode_extend_or_wrap(Mode mode, int64_t index, int64_t length) {
    if (mode != MODE_WRAP || (index >= 0 && index < length))
        return mode_extend(mode, index, length);
    return (index % length + length) % length;
}

// The source index that stands at any index along an axis, or INDEX_OF_FILL.
SHARED_INLINE int64_t window_sample(const Window *window, int axis, int64_t index) {
    if (window->size[axis] == 1)
        return index;
    return mode_extend_or_wrap(window->mode, index, window->length[axis]);
}

// The indices that the windows of a box cover, before the mode maps them into the source.
SHARED_INLINE Box window_cover(const Window *window, const Box *box) {
    Box cover = *box;
    for (int axis = 0; axis < AXES; axis++) {
        cover.start[axis] -= window_before(window, axis);
        cover.count[axis] += window->size[axis] - 1;
    }
    return cover;
}
