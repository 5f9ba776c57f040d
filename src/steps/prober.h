// How the code that builds a graph learns about datasets without knowing any file format. Whoever
// calls graph_build() provides these functions, and they are called on the caller's thread.
#pragma once

#include "core/error.h"
#include "src/steps/graph.h"

// Datasets are numbered from 0 in the order of the calls to `open`.
typedef struct {
    void *context;
    // The result outlives the graph.
    const DatasetInfo *(*open)(void *context, const DatasetName *name, Error *error);
    // All of a small dataset, as float64.
    bool (*load)(void *context, int dataset, double *values, Error *error);
    // Whether there is anything under a name, even if `open` would refuse it. A failure to find out
    // sets the error. If this is NULL, every name is taken to be there.
    bool (*finds)(void *context, const DatasetName *name, Error *error);
    // Fills a dense view with a box of any node of the graph so far, in the node's type.
    bool (*evaluate)(void *context, const Graph *graph, int node, const View *into, Error *error);
    // For a caller that computes without blocks. The graph is not narrowed, and nothing is
    // evaluated.
    bool wants_whole_nodes;
} Prober;
