// Checks a job's [output] against its open inputs. Writes nothing and needs no MPI.
#pragma once

#include "io/array/output_writer.h"
#include "src/execute/inputs.h"

bool preflight_paths(const OutputSettings *settings, const Inputs *inputs, Error *error);

// The spec borrows from the job, the graph and the arena.
bool preflight_metadata(const Job *job, const Graph *graph, Arena *arena, MetadataSpec *spec,
                        Error *error);

// Refuses the paths, `copy` and `follow` that a run would.
bool preflight_output(const Job *job, const Inputs *inputs, Error *error);
