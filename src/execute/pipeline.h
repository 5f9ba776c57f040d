// Runs one pass on a rank. The rank is dealt a slab, which is its share of the pass's blocks, and
// has a few slots (slot.h) to take them through. One loop on the main thread gives each free slot
// the next block, moves each slot on when its work ends, and takes part in the rounds
// (parallel/rounds.h) by which ranks hear of each other's failures and stops. It ends when no rank
// is busy. passes.c calls it once for each pass, or for each sweep of a percentile search.
#pragma once

#include "io/array/writer.h"
#include "src/execute/slot.h"

// How much of a pass is done at the start and at the end of one of its waves.
typedef struct {
    double before, after;
} WaveShares;

typedef struct {
    const Ranks *ranks;
    const Resumed *resumed; // The boxes that earlier runs finished, which are left out.
    const char *label;      // For the progress display; NULL for none.
    // NULL unless this is one wave of a pass. The caller then begins and ends the display.
    const WaveShares *wave;
} PipelineSettings;

// This rank's counts, which the caller sums over the ranks.
typedef struct {
    int64_t blocks_resumed;
    Losses losses;
} PassCounts;

// Collective. It sets `run->needs.slots` itself. If the run is told to stop, it finishes the blocks
// in flight and fails with STATUS_STOPPED. No work is in flight when it returns.
bool pipeline_run(PassRun *run, const PipelineSettings *settings, PassCounts *counts, Error *error);
