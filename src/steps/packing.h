// Finds the chunks that a take's table needs, and packs them side by side in the order in which the
// table first uses them. A block of the take's result then has a small box of source, however far
// apart its indices lie. narrow.c calls this while the graph is built.
#pragma once

#include "src/steps/graph.h"

// The least distance between two indices of a dataset that makes it worth reading them apart.
int64_t dataset_depth(const DatasetInfo *dataset, int axis);

// Chooses the picks of a take's source along its axis, and rewrites its table to hold places among
// them. `users` counts, by node, the links that lead to it.
bool take_pack(Graph *graph, const int *users, const Stage *take, int axis, Picks *picks,
               Error *error);
