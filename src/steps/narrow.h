// Narrowing cuts each node of a graph down to the subset that the output needs. Crops, strides and
// takes are handed from the output towards the datasets, through every axis that a stage does not
// mix. The planner, which knows only boxes, then sees every 100th frame as a dense stack of frames,
// and neither reads nor computes nor stores those between. No bit of the output changes.
//
// graph_build() calls this last. It reads nothing, and is not collective.
#pragma once

#include "src/steps/graph.h"

// This also gives each node its serial. It replaces the array of nodes, which must be from
// malloc().
bool graph_narrow(Graph *graph, Error *error);
