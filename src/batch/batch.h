// Works through an work_list. Job files run in order, so one may read what an earlier one wrote; if
// that was not made, neither is the output that needs it. Of a job's many inputs, the small ones
// are dealt whole to ranks and the large ones are split.
#pragma once

#include "src/batch/results.h"

// Collective. In a batch, an output that fails is printed and entered in the results, and the rest
// go on; otherwise its error is the run's. So is a stop.
bool batch_run(const WorkList *work_list, const Request *request, Context *context,
               Results *results, Error *error);
