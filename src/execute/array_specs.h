// Describes the arrays of an output for the writer: their names, shapes, storage and metadata. A
// run and `volproc plan` call this on the main thread, and it is not collective.
#pragma once

#include "io/array/output_spec.h"
#include "src/job/job.h"
#include "src/steps/graph.h"

// The name of the output's first dataset, by which a reader finds it. NULL if it needs none.
const char *array_specs_first_name(const Job *job, const Graph *graph);

// One for each graph of the list. They borrow from the job, the graphs and the arena.
const ArraySpec *array_specs_make(const Job *job, const Graph *graph, Arena *arena, Error *error);
