// Runs a request from start to finish in a context. The command and the library both call this, on
// the main thread of every rank.
#pragma once

#include "src/batch/request.h"
#include "src/batch/results.h"

// Shows, writes or keeps the report, if this rank has one. All ranks are called, even after a stop
// or a failure, so it may be collective. It keeps any error that the run already has.
typedef void DeliverResults(void *user, const Results *results, Error *error);

// Collective. Runs the request's jobs, delivers the results, and gives all ranks the same error.
// A batch goes on past an output that fails: it logs the cause, and fails only at its end.
bool run_request(Context *context, const Request *request, DeliverResults *deliver, void *user,
                 Error *error);
