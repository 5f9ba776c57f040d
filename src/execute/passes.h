// Runs the passes of a plan in order. A pass computes one node of the graph, block by block: into a
// scratch file for later passes to read, into a percentile search, or, last, into the output.
// output.c calls this on the main thread.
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

// Collective. Fills in the figures' blocks and losses. After a stop or a failure, the blocks that
// were finished are stored safely, for a later run to continue from.
bool passes_run(const PassesSettings *settings, OutputFigures *figures, Error *error);
