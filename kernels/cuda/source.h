// A source that is read at other indices than the target's, or that does not hold all of them.
#pragma once

#include "kernels/cuda/frame.h"

BEGIN_C_LINKAGE

typedef struct {
    int64_t origin, direction; // Of the target, as in its FrameAxis.
    int64_t start, count, stride;
    const char *table; // For a take: the entry of the target's first voxel. Otherwise NULL.
    int64_t table_stride;
} SourceAxis;

typedef struct {
    const char *data;
    DType type;
    int size;
    SourceAxis axis[AXES]; // In the frame's order.

    // A quad's step in bytes from its first voxel to its last, if all rows have aligned quads at
    // the same indices. Otherwise a step that no voxels have.
    int64_t quad_span;
    int quad_phase; // Those indices, modulo QUAD.
} Source;

// For reading in quads along one of the frame's axes.
Source source_make(const Kernel *kernel, const Frame *frame, int quad_axis);

// One coordinate of a resampling's positions. For a batch axis it is the index itself, at order 0.
typedef struct {
    int axis; // In the frame.
    int order;
    double slope[CELL_AXES];
    int64_t offset;          // As a position.
    int64_t lowest, highest; // The positions that are not outside.
    int64_t length;
    Mode mode;
} Coordinate;

// The coordinates of `count` frame axes from `first`, which include all that are resampled. They
// come in the order of blending: batch axes first, and last the axis that is blended first.
void coordinates_make(const Resample *resample, const Frame *frame, int first, int count,
                      Coordinate *coordinates);

// The axis's row in the matrix, or -1 for a batch axis.
int resample_row(const Resample *resample, int kernel_axis);

END_C_LINKAGE
