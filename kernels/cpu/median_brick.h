// What the CPU's median primitive hands to its inner loops, which are in loops/median.inc. Both run
// on pool threads.
#pragma once

#include "kernels/kernel.h"

// The loops work on a *strand* of neighbouring voxels at once, with SIMD vectors along it. A window
// of up to MAX_NETWORK_VOXELS goes through a selection network, and its strands then fit the
// first-level cache. A larger one is swept as in kernels/median.h.
enum { STRAND_BYTES = 256, MAX_NETWORK_VOXELS = 128, MAX_EXCHANGES = 1471 };

// One step of a network. The lesser of two keys goes to place `low`, and the greater to `high`.
typedef struct {
    uint8_t low, high;
} Exchange;

// The windows of a brick, over a dense array of its samples. A result has the same place in
// `values` as its window's first sample has in `keys`.
typedef struct {
    Median median;
    DType type;
    char *keys, *values;
    bool has_nan; // Whether any sample is one.
    int count;    // Of the samples in a window.
    // In samples, from the window's first.
    int32_t centre, offset[MAX_MEDIAN_VOXELS];
    int exchange_count;
    Exchange exchange[MAX_EXCHANGES];
    union {
        _Alignas(64) char strands[MAX_NETWORK_VOXELS][STRAND_BYTES];
        uint64_t finite[MAX_MEDIAN_VOXELS]; // The keys around a missing voxel.
    };
} MedianBrick;
