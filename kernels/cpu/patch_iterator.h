// Steps through several views of one box together, and gives the same two-dimensional patch of each
// at every step. The tail uses it, on pool threads, to bring views of any layout to the inner
// loops.
#pragma once

#include "kernels/cpu/loops.h"

enum { MAX_ITERATED_VIEWS = 2 + MAX_OPERANDS };

// The rows of a patch run forwards along the first view's fastest axis. If another view has a
// different fastest axis, the patches span both and are nearly square, so that each cache line of
// either view is used whole.
typedef struct {
    Patch patch[MAX_ITERATED_VIEWS]; // The current patch of each view.
    bool transposes;

    int view_count, axis_count;
    char *data[MAX_ITERATED_VIEWS];
    // The first is the axis of the columns, and the second that of the rows. Axes that are
    // contiguous with each other in every view are merged into one.
    struct IteratorAxis {
        int64_t count, tile, at;
        int64_t stride[MAX_ITERATED_VIEWS];
    } axis[AXES];
} PatchIterator;

// Starts at the first patch. Each has at most `voxels` voxels. The box must not be empty.
void iterator_begin(PatchIterator *iterator, const View *views, int view_count, int64_t voxels);

// False after the last patch.
bool iterator_advance(PatchIterator *iterator);
