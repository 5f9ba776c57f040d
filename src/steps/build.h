// Turns a job into a graph of kernels (see graph.h), which is called lowering it. Running, planning
// and benchmarking a job all start here, on the main thread. Every rank builds the same graph for
// itself, and this is collective only if the prober's functions are.
#pragma once

#include "core/warnings.h"
#include "src/job/job.h"
#include "src/steps/graph.h"
#include "src/steps/prober.h"

// The job must come from job_for_input(). The graph must be freed after a failure too.
bool graph_build(const Job *job, const Prober *prober, Graph *graph, Warnings *warnings,
                 Error *error);
