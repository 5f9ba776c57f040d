// Gives an OME-Zarr output its smaller levels, as output.pyramid asks. Each level is one more array
// of the output, with a graph that only stores the by-product of the level before it (see Graph).
// graph_build() calls this last, and it is pure.
#pragma once

#include "core/warnings.h"
#include "src/job/tree.h"
#include "src/steps/graph.h"

// `graph` makes level 0. `pyramid` is the checked table, or NULL for its defaults.
bool pyramid_build(Graph *graph, const Value *pyramid, Warnings *warnings, Error *error);
