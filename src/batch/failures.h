// Logs why the outputs of a batch failed. Many inputs often fail alike, as when the job names a
// dataset that none has, so each cause is logged once, with the count. Rank 0 calls this on its
// main thread, once it has the results of all ranks.
#pragma once

#include "core/callbacks.h"
#include "core/error.h"
#include "src/report/records.h"

// It fails only for lack of memory.
bool failures_log(const Report *report, const Callbacks *callbacks, Error *error);
