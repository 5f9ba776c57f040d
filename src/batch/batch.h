// Works through a work list. Job files run in order, so one may read what an earlier one wrote; if
// that was not made, neither is the output that needs it. Of a job's many inputs, the small ones
// are dealt whole to single ranks, and the large ones are shared by all. run.c calls it, on the
// main thread.
#pragma once

#include "src/batch/failures.h"
#include "src/batch/results.h"

// Collective. In a batch, an output that fails is logged and entered in the results, and the rest
// go on. A stop ends the run with its error, and so does the failure of a lone output.
bool batch_run(const WorkList *work_list, const Request *request, Context *context,
               Results *results, Failures *failures, Error *error);
