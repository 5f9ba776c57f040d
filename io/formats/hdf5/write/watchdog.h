// Ends a job that is stuck in parallel HDF5. When a write fails on one rank, HDF5 skips collective
// calls there that the other ranks then wait in for ever, and nothing can bring them back.
//
// collective.c starts a watchdog on the main thread before such a call. If the call does not return
// in time, the watchdog's own thread ends the job through the context's `fatal` callback.
#pragma once

#include "core/periodic.h"
#include "parallel/ranks.h"

// Starts zeroed.
typedef struct {
    PeriodicThread thread;
    const Ranks *ranks;
    Error error;
} Watchdog;

// Ends the job with `error`, unless the watchdog is stopped within `seconds`. Higher ranks wait
// longer, so that the user gets the message from only one.
void watchdog_start(Watchdog *watchdog, double seconds, const Ranks *ranks, const Error *error);

// Accepts a watchdog that was not started.
void watchdog_stop(Watchdog *watchdog);
