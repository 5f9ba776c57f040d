// Lays out the work of the paths that find medians. It is host code, which they call on the main
// thread to prepare a launch. median.cuh runs such a cell on the GPU.
//
// A block holds the keys (kernels/median.h) under its cell's windows in shared memory. Each thread
// then finds the medians of a *run* of neighbouring voxels, whose windows overlap.
#pragma once

#include "kernels/cuda/source.h"
#include "kernels/cuda/tail.h"
#include "kernels/median.h"

BEGIN_C_LINKAGE

enum { RUN = 8 }; // Voxels.

typedef struct {
    CellGrid grid;
    Tail tail;
    IndexedSource source;
    Median median;
    Mode mode;
    int size[CELL_AXES]; // Of the window, in the frame's order.
    int64_t length[CELL_AXES];
    int run_axis;

    // Short integers stay in their stored type until the median is found, even if the recipe
    // converts them, since two of their keys fit one word.
    DType sample_type;
    bool reads_bits; // Whether samples have the stored type.
    uint64_t fill;   // As a sample.
    KeyOrder order;
    uint64_t least, span; // Keys outside this range are NaN, or missing if those are replaced.
    uint64_t nan_key;
    uint64_t tolerance_above, tolerance_below; // Of an integer that is not an outlier.

    // The keys lie in rows of whole quads, which start `skew` keys before the first window does, so
    // that they line up with the source's quads.
    Divisor row_quads, layer_rows;
    int rows, skew;
    int step[CELL_AXES];  // From a key to the next.
    int centre;           // From a window's first key to its own voxel's.
    Divisor lanes, bands; // Of a cell. A band is RUN lines.
    int shared_bytes;
} MedianCell;

// Returns false if the kernel is no median, if its window spans more axes than a cell, or if not
// even the smallest cell fits in shared memory. With `runs_along_lane`, runs lie along LANE if the
// window does so alone. All other runs lie along LINE.
bool median_cell_make(const Kernel *kernel, int shared_limit, bool runs_along_lane,
                      MedianCell *cell);

END_C_LINKAGE
