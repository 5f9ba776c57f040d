// Cuts a graph into passes and blocks. Planning is pure: equal arguments give equal plans.
#pragma once

#include "src/plan/pass.h"

typedef struct {
    Arena arena;
    Pass *passes; // The last is the output's.
    int pass_count;
    int64_t scratch_bytes;
    double input_bytes;   // Of all the job's datasets, decoded.
    double amplification; // What the passes read, decoded, over input_bytes.
    int64_t visits;       // The work that planning took, in the unit of cost.h.
} Plan;

// Refuses a budget that is too small with the least that would do. Free it after a failure too.
bool plan_make(const Graph *graph, const Resources *resources, Plan *plan, Error *error);
void plan_free(Plan *plan);
