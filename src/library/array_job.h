// Makes a job and its graph of the steps and arrays that are given to volproc_apply(). Each array
// stands in for a file, so the steps are checked and lowered exactly as those of any job are.
#pragma once

#include "core/warnings.h"
#include "include/volproc.h"
#include "src/job/job.h"
#include "src/steps/graph.h"

// The caller sets the first member, and leaves the rest zero.
typedef struct {
    const VolprocApplication *application;

    Job *parsed, *job;
    Graph graph;
    Arena arena;
    View *views;        // Of the input, and then of each source.
    DatasetInfo *infos; // In the same order.
    View *datasets;     // In the order of the graph's datasets.
} ArrayJob;

// Free it after a failure too.
bool array_job_make(ArrayJob *arrays, const FunctionFinder *functions, Warnings *warnings,
                    Error *error);
void array_job_free(ArrayJob *arrays);
