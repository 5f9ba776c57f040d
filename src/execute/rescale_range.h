// A `rescale` step with percentiles is planned before its range of values is known. This gives the
// stage that range, once a pass has found it. passes.c calls it on the main thread of every rank.
#pragma once

#include "core/warnings.h"
#include "src/execute/percentiles.h"
#include "src/steps/graph.h"

// The search must be done. `input_file` is named in the warning that the range is empty.
bool rescale_range_set(Stage *stage, const PercentileSearch *search, const char *input_file,
                       Warnings *warnings, Error *error);

// Collective. Where earlier runs have stored all of an array, no pass runs. This then takes the
// ranges that the output must record from the notes of those runs' searches.
bool rescale_ranges_recall(const Graph *graph, const Ranks *ranks, OutputWriter *output, Pool *pool,
                           Error *error);
