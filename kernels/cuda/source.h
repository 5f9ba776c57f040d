// Describes a kernel's source for the paths that work out each sample's index, because they pad,
// take, filter or resample. It is host code, which they call on the main thread to prepare a
// launch. samples.cuh reads such a source on the GPU.
#pragma once

#include "kernels/cuda/frame.h"

BEGIN_C_LINKAGE

typedef struct {
    int64_t origin, direction;    // Of the target, as in its FrameAxis.
    int64_t start, count, stride; // Of the source's own view.
    const char *table; // For a take: the entry of the target's first voxel. Otherwise NULL.
    int64_t table_stride;
} SourceAxis;

typedef struct {
    const char *data;
    DType type;
    int size;
    SourceAxis axis[AXES]; // In the frame's order.

    // The distance in bytes from a quad's first voxel to its last, if all rows have their aligned
    // quads at the same indices. Otherwise it is INT64_MAX, which matches no pair of samples.
    int64_t quad_span;
    int quad_phase; // The index at which an aligned quad starts, modulo QUAD.
} IndexedSource;

// `quad_axis` is the axis of the frame along which the source will be read in quads.
IndexedSource source_make(const Kernel *kernel, const Frame *frame, int quad_axis);

// How one coordinate of a resampling's positions follows from the target's indices: one row of the
// matrix, with its columns in the frame's order. A batch axis can be a coordinate too. Its position
// is then its own index, and its order is 0.
typedef struct {
    int axis; // In the frame.
    int order;
    double slope[CELL_AXES];
    int64_t offset;          // As a position.
    int64_t lowest, highest; // The positions that are not outside.
    int64_t length;
    Mode mode;
} Coordinate;

// Makes the coordinates of `count` axes of the frame from `first` on, which must include all
// resampled axes. Batch axes come first, and then the matrix's rows in order. Interpolation starts
// with the last.
void coordinates_make(const Resample *resample, const Frame *frame, int first, int count,
                      Coordinate *coordinates);

// The axis's row in the matrix, or -1 for a batch axis.
int resample_row(const Resample *resample, int kernel_axis);

END_C_LINKAGE
