// Counts what a pass reads, computes and writes on a sample of its blocks, since a pass may have
// millions. The sample is scattered evenly and is the same each time. cost.h scales it up to the
// whole pass.
#pragma once

#include "src/plan/workload.h"

typedef struct {
    Workload blocks; // Of the blocks in the sample.
    // A leaf is fixed if its box is the same for every block, as a flat field's is. Each slot reads
    // it only once.
    bool is_fixed[MAX_TERMS];
    Workload each_slot;
    int64_t most_strips; // How many to look at in one box.
} BlockSample;

// Looks at no more than `samples` blocks. The terms' extents must be those of the pass's block
// shape.
BlockSample sample_take(const Planner *planner, const Pass *pass, int samples);
