// What part of its source a stage's primitive reads. kernels/voxel.h is the definition.
#pragma once

#include "src/steps/graph.h"
#include "src/steps/interval.h"

// For a take's table: no two values at most 2^k entries apart differ by more than over[k].
typedef struct {
    int64_t over[63];
} Spread;

bool spread_measure(const Node *table, Spread *spread, Error *error);

// A take's table is read in full, or for an estimate only at some entries.
typedef enum { REACH_EXACT, REACH_ESTIMATE } Rigour;

// From a box of kernel indices to the source indices that it reads: empty if all is fill.
Box stage_reach(const Graph *graph, const Stage *stage, const Box *kernel, Rigour rigour);

// The indices that a box of kernel indices reads along one resampled axis, before the mode extends
// the source to them.
Interval resample_taps(const Resample *resample, int row, const Box *kernel);

// About how many source voxels are combined into one result. It is 0 where one is only picked.
double recipe_taps(const Recipe *recipe);

// Turns the extent of a box of kernel indices, wherever it lies, into a bound on its reach.
// `spread` is for a take.
void stage_widen(const Stage *stage, const Spread *spread, int64_t extent[AXES]);

// The extent of map_box() for a box of extent `outer`.
void map_extent(const Map *map, const int64_t outer[AXES], int64_t inner[AXES]);
