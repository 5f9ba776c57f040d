// Computes a box of any node while its graph is still being built, so that the planner can learn
// where a warp's positions lead. It runs the CPU's kernels on the caller's thread, and needs no
// plan.
#pragma once

#include "src/steps/graph.h"

typedef struct {
    const Graph *graph; // It has not been narrowed.
    // Fills a dense view with a box of one of the graph's datasets.
    bool (*read)(void *context, int dataset, const View *into, Error *error);
    void *context;
} Evaluation;

// Fills a dense view of the node's type. Refuses a node that waits for percentiles, or has a call.
bool node_evaluate(const Evaluation *evaluation, int node, const View *into, Error *error);
