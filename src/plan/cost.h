// Prices a pass at one block shape, from a sample of its blocks and the rates in tuning.h.
#pragma once

#include "src/plan/footprint.h"

// For all sweeps.
typedef struct {
    double seconds; // On the busiest rank.
    int slots;      // The cheapest number that fits; with none, `seconds` is as if one did.
    double bytes_read, stored_bytes_read; // Over all ranks.
} Cost;

// The terms' extents and the footprint must be those of the pass's block shape.
Cost pass_cost(const Planner *planner, const Pass *pass, const Footprint *footprint);

// For the pass's own number of slots, from many more of its blocks.
Cost pass_final_cost(const Planner *planner, const Pass *pass, const Footprint *footprint);

// The least that storing a node can add to a plan.
double node_storing_seconds(const Planner *planner, const Node *node);
