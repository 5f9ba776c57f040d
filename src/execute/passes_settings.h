// What the passes of one output work with. passes.h runs them, and waves_run.h needs the same.
#pragma once

#include "io/array/output_writer.h"
#include "src/execute/caching.h"
#include "src/execute/context.h"
#include "src/execute/inputs.h"

typedef struct {
    Context *context;
    const Ranks *ranks;
    Inputs *inputs; // The percentiles that are found are written into its graph.
    const Plan *plan;
    const Resources *resources;
    OutputWriter *output;
    Caching caching;
    const char *label; // For the progress display; NULL for none.
} PassesSettings;
