// A view says where the voxels of a box lie in host or device memory, as a NumPy array does. It
// owns no memory. Readers fill views, kernels compute from one into another, and writers store
// them.
#pragma once

#include "core/box.h"
#include "core/dtype.h"

BEGIN_C_LINKAGE

typedef struct {
    char *data; // The voxel at box.start.
    DType type;
    Box box;              // In the indices of the whole volume.
    int64_t stride[AXES]; // In bytes: negative where flipped, zero where broadcast.
} View;

SHARED_INLINE char *view_at(const View *view, const int64_t index[AXES]) {
    int64_t offset = 0;
    for (int axis = 0; axis < AXES; axis++)
        offset += (index[axis] - view->box.start[axis]) * view->stride[axis];
    return view->data + offset;
}

// A view of voxels that lie in C order, with no padding.
View view_dense(void *data, DType type, const Box *box);

// The part of a view at `box`, which it must hold.
View view_part(const View *view, const Box *box);

// Copies `box` between two host views of one type that both hold it.
void view_copy(const View *to, const View *from, const Box *box);

END_C_LINKAGE
