// Counts what a pass reads, computes and writes, on a sample of its blocks.
#pragma once

#include "src/plan/terms.h"

// Work on chunks, which keeps no more threads busy than there are chunks in flight.
typedef struct {
    double seconds, chunks;
} Coding;

// Sums over some blocks.
typedef struct {
    double blocks, parts, voxels;
    double rank_seconds; // That more threads do not shorten.
    double core_seconds;
    Coding decode, encode;
    double bytes_read, stored_bytes_read;
} Work;

// A slot reads a leaf only once if its box is the same for every block, as a broadcast image's is.
typedef struct {
    Work blocks;
    Work each_slot;
    bool is_fixed[MAX_TERMS];
    int64_t most_strips; // To visit in one box.
} Sample;

// Visits at most `samples` blocks. The terms' extents must be those of the pass's block shape.
Sample sample_take(const Planner *planner, const Pass *pass, int samples);
