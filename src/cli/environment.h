// Sets the environment variables through which volproc tunes Open MPI, hwloc and CUDA, and the
// process's own settings. world_start() calls this on the main thread, before any other thread
// exists and before those libraries read the environment. Nothing here is collective.
#pragma once

#include "core/error.h"
#include "io/array/read_context.h"

// The value of a variable as a number, or 0 if it is not set.
int environment_number(const char *name);

// Starts the formats' libraries, and makes a read context that follows the user's wish in
// HDF5_USE_FILE_LOCKING. Call it before MPI starts.
ReadContext *environment_start_reading(Error *error);

// Call this before MPI starts. It fails only if a setting that protects the output cannot be made.
bool environment_prepare(Error *error);

// Call this after MPI has ended. It removes the temporary folder that was made for MPI, if any.
void environment_clean_up(void);
