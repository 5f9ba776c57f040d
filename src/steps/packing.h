// Finds the layers of chunks that a take's table needs (see chunk_layers.h), and packs them side by
// side in the order in which the table first uses them. Each becomes one cell of the source's
// picks. A block of the take's result then has a small box of source, however far apart its indices
// lie. Narrowing calls this while the graph is built.
#pragma once

#include "src/steps/graph.h"

// Chooses the picks of a take's source along its axis, and rewrites its table to hold places among
// them. `users` counts, by node, the links that lead to it.
bool take_pack(Graph *graph, const int *users, const Stage *take, int axis, Picks *picks,
               Error *error);
