// Finds how the chunks of the datasets behind a node divide one of its axes. A layer is a run of
// indices along that axis which share their chunks, so that reading one of them decodes them all.
// Narrowing uses this to see which indices are worth skipping.
#pragma once

#include "src/steps/graph.h"

// Index i lies in layer (i + phase) / depth. Where the datasets differ, the deepest chunks count.
typedef struct {
    int64_t depth, phase;
    bool has_stride; // A link on the way skips indices, so only cells of width 1 get through.
    bool is_blocked; // No list of picks gets through to the datasets.
} ChunkLayers;

// The least distance between two indices of a dataset that makes it worth reading them apart.
int64_t dataset_depth(const DatasetInfo *dataset, int axis);

// The layers along one of a link's outer axes. `users` is from graph_count_users().
ChunkLayers link_layers(const Graph *graph, const int *users, const Link *link, int outer_axis);
