// Cuts each node of a graph down to the part that the output needs. Crops, strides and takes are
// handed from the output towards the datasets, through every axis that a stage treats as a batch.
// The planner, which knows only boxes, then sees every 100th frame as a dense stack of frames, and
// neither reads nor computes nor stores those between. No bit of the output changes.
//
// graph_build() calls this last. It reads nothing, and is not collective.
#pragma once

#include "src/steps/graph.h"

// Also gives each node its serial. The graph's nodes must be memory for free().
bool graph_narrow(Graph *graph, Error *error);
