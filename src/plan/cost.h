// Estimates how long a pass takes at one block shape, from a sample of its blocks and the rates in
// tuning.h. Besides time, the price has surcharges for what users feel in other ways: large
// buffers, large scratch files, and work that a stop would lose. The search in blocks.h calls this.
#pragma once

#include "src/plan/pass_memory.h"

// The cost of a pass, over all of its sweeps.
typedef struct {
    double seconds; // On the busiest rank.
    int slots;      // The cheapest number that fits. If it is 0, `seconds` is as for 1.
    double bytes_read, stored_bytes_read; // Over all ranks.
} Cost;

// Prices the pass on at most `samples` of its blocks. The terms' extents and `memory` must be
// those of the pass's block shape.
Cost pass_cost(const Planner *planner, const Pass *pass, const PassMemory *memory, int samples);

// The same for the number of slots that the pass has been given.
Cost pass_final_cost(const Planner *planner, const Pass *pass, const PassMemory *memory,
                     int samples);

// The work of pricing the pass at its block shape, in visits. A visit is the unit of the planner's
// own work: finding and pricing the box of one term, or of one strip, for one block.
int64_t pass_cost_visits(const Pass *pass, int samples);

// The number of samples, from LEAST_SAMPLES to `most`, with which pricing takes about this many
// visits.
int pass_affordable_samples(const Pass *pass, int64_t visits, int most);

// The least that storing a node can add to a plan.
double node_storing_seconds(const Planner *planner, const Node *node);
