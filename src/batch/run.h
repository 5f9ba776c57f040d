// Runs a request from start to finish in a context. This is what the command line calls, on the
// main thread of every rank.
#pragma once

#include "src/batch/request.h"
#include "src/batch/results.h"

// Collective. Runs the request's jobs, and gives rank 0 the report in `results`, even after a stop
// or a failure. The caller shows or writes the report, and frees the results in any case.
//
// A batch goes on past an output that fails: it logs the cause, and this call still succeeds.
// results_check() then tells whether all were made.
bool run_request(Context *context, const Request *request, Results *results, Error *error);
