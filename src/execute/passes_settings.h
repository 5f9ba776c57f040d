// What the passes of one output work with. passes.h runs them, and waves_run.h needs the same.
#pragma once

#include "io/array/output_writer.h"
#include "io/array/reader.h"
#include "src/execute/caching.h"
#include "src/execute/context.h"

typedef struct {
    Context *context;
    const Ranks *ranks;
    Graph *graph;           // The percentiles that are found are written into it.
    Reader *const *readers; // One for each of its datasets.
    const Plan *plan;       // Of this graph, and of others that come of the same input.
    const Resources *resources;
    OutputWriter *output;
    int array;          // The graph's place among the output's arrays.
    Writer *by_product; // NULL if the graph has none, or if no later array needs it any more.
    Caching caching;
    const char *label; // For the progress display; NULL for none.
} PassesSettings;
