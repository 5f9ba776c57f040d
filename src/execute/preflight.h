// Checks a job's [output] against its open inputs, before anything is written. A run (output.c) and
// `volproc plan` both call this, on the main thread, so that they refuse the same jobs. Nothing
// here is collective.
#pragma once

#include "io/array/output_writer.h"
#include "src/execute/inputs.h"

// Refuses an output that would replace an input, and a preview that could not be written.
bool preflight_paths(const OutputSettings *settings, const Inputs *inputs, Error *error);

// Makes the checks of a run without opening a writer: of the paths, and of output.copy and
// output.follow.
bool preflight_output(const Job *job, const Inputs *inputs, Error *error);
