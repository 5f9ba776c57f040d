// Shows what `volproc plan` found, as text for people (forecast.c) or as JSON (forecast_json.c).
// forecast_job.h makes it. It is for the main thread.
#pragma once

#include "src/job/settings.h"
#include "src/plan/plan.h"

#include <jansson.h>
#include <stdio.h>

// A batch shows the plan of its first input, and a job with input.each that of its first dataset.
typedef struct {
    const char *job, *output;
    const Graph *graph;
    const Plan *plan;
    Resources resources;
    int node_ranks;
    int64_t input_count;
    double output_bytes;               // Of all outputs, before any compression.
    double scratch_bytes, spool_bytes; // The most for any one of them.
} Forecast;

// The room on disk that one output's plans need only until it is whole.
typedef struct {
    double scratch_bytes;     // The most for any of its datasets.
    double shard_spool_bytes; // For all of them together.
} Temporaries;

void plan_add_temporaries(const Plan *plan, int ranks, Temporaries *temporaries);

// Counts one output's use of the disk.
void forecast_add(Forecast *forecast, const Graph *graph, const Temporaries *temporaries,
                  const OutputSettings *settings);

void forecast_print(const Forecast *forecast, FILE *stream);
// NULL when memory runs out.
json_t *forecast_json(const Forecast *forecast);

// The pass's block shape, with as many axes as what it cuts.
Shape pass_block_shape(const Pass *pass);

// Whether an earlier pass stored the node of a leaf.
bool plan_has_stored(const Plan *plan, const Pass *pass, int node);

double forecast_disk_bytes(const Forecast *forecast);
