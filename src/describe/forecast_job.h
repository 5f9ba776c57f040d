// Checks a job and plans it, without MPI, a GPU or any voxel. `volproc plan` and volproc_plan()
// call this, on the main thread.
#pragma once

#include "core/callbacks.h"
#include "io/array/read_context.h"
#include "src/batch/request.h"
#include "src/describe/forecast.h"

enum { MAX_FORECAST_RANKS = 1 << 20 };

typedef struct {
    int ranks;
    int node_ranks;             // How many of them share a node, or 0 for the usual number.
    const Callbacks *callbacks; // For warnings, and for the faults of a batch's inputs.
    // Is given the forecast, which lasts until it returns.
    bool (*show)(void *user, const Forecast *forecast, Error *error);
    void *user;
} ForecastSettings;

// The request has one job.
bool forecast_job(ReadContext *reading, const Request *request, const ForecastSettings *settings,
                  Error *error);
