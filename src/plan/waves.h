// Keeps the scratch of a long reduction near the size of its result times the ranks.
//
// Ranks share a long reduction by each computing the totals of whole groups, which a scratch pass
// stores. The later stages must add those totals in order, so that the bits do not depend on the
// ranks. Rather than store them all first, the pass runs in waves of a few for each rank. After
// each wave, its totals are added to the running totals of the later stages, and the next wave
// takes its place on disk.
//
// This chooses the waves of a finished plan, and src/execute/waves_run.h runs them. All of it is
// pure.
#pragma once

#include "src/plan/terms.h"

// Sets the waves of a pass that has its block shape, once it is settled which nodes are stored.
void pass_choose_waves(const Planner *planner, Pass *pass);

// It is 1 for a pass that is not in waves.
int64_t pass_wave_count(const Pass *pass);

// The length of the last stage's result along the reduced axis. It is 1, except for a `bin`.
int64_t waves_result_count(const Graph *graph, const Waves *waves);

// The running totals have the type of the pass's node, and its shape on all other axes. Along the
// reduced axis they hold the last stage's results, and then one total for each earlier stage.
Shape waves_totals_shape(const Graph *graph, const Pass *pass);

// The most room that a pass takes in scratch files.
double pass_scratch_bytes(const Graph *graph, const Pass *pass);
