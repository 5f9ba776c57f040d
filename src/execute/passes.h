// Runs a plan's passes in order, through scratch files and statistics, into the output.
#pragma once

#include "io/array/output_writer.h"
#include "src/execute/context.h"
#include "src/execute/inputs.h"

typedef struct {
    Context *context;
    const Ranks *ranks;
    Inputs *inputs; // Its graph receives the percentiles.
    const Plan *plan;
    const Resources *resources;
    OutputWriter *output;
    const char *label; // For the progress display; NULL for none.
} PassesSetting;

// Collective. Fills in the figures' blocks and losses. After a stop or a failure, all
// that was finished is safely stored.
bool passes_run(const PassesSetting *setting, OutputFigures *figures, Error *error);
