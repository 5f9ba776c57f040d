// Cuts a graph into passes and blocks that fit the memory budgets. Running a job and `volproc plan`
// both call this, on the main thread. Everything in src/plan is pure and nothing is collective:
// equal arguments give equal plans, so each rank plans for itself.
//
// scratch.h chooses the passes, blocks.h chooses the block shape of each, and cost.h prices the
// choices. pass.h describes the result.
#pragma once

#include "src/plan/pass.h"

typedef struct {
    Arena arena;
    Pass *passes; // Those of each graph in turn, of which the last writes that graph's array.
    int pass_count;
    int64_t scratch_bytes;
    double input_bytes;   // Of all the job's datasets, decoded.
    double amplification; // What the passes read, decoded, over input_bytes.
    int64_t visits;       // The work that planning took, in the unit of cost.h.
} Plan;

// Plans the graph and those that its by-products lead to. A budget that is too small is refused,
// with the least that would do. The plan must be freed after a failure too.
bool plan_make(const Graph *graph, const Resources *resources, Plan *plan, Error *error);
void plan_free(Plan *plan);

// The first graph that such a plan leaves out, or NULL. It starts from another input dataset.
const Graph *graph_next_input(const Graph *graph);
