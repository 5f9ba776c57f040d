// Starts and ends MPI and a context around the commands that run on many ranks: a run, and
// `volproc synth`. A process calls it once, on the main thread.
#pragma once

#include "src/cli/console.h"
#include "src/execute/context.h"

// Collective. All ranks must return the same result and error.
typedef bool (*ParallelCommand)(Context *context, const void *options, Error *error);

// Collective. Runs the command on all ranks, prints any error once, and returns the exit status.
// If `usage` holds an error in the command line, that is given instead. MPI starts even then, so
// that one rank says so and not all of them.
int launch(ParallelCommand command, const void *options, Console *console, const Error *usage);
