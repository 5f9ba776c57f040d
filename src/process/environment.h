// Sets the environment variables through which volproc tunes Open MPI, hwloc and CUDA, and the
// process's own settings. The command calls this on the main thread, before any other thread
// exists and before those libraries read the environment. Nothing here is collective.
#pragma once

#include "core/error.h"
#include "io/array/read_context.h"

// The value of a variable as a number, or 0 if it is not set.
int environment_number(const char *name);

// Whether the user wants locked inputs refused.
bool environment_heeds_locks(void);

// Starts the formats' libraries, and says whether the user wants locked inputs refused. Call it
// before MPI starts, and only once, since it overwrites HDF5_USE_FILE_LOCKING, which holds that
// wish.
bool environment_start_formats(bool *heeds_locks, Error *error);

// The same for the commands that have no context, and only read.
ReadContext *environment_start_reading(Error *error);

// Call this before MPI starts. It fails only if a setting that protects the output cannot be made.
bool environment_prepare(Error *error);

// Only the tuning of MPI's start, for a process that is another program's.
void environment_prepare_for_host(void);

// The FrugalHeap of core/staging.h. Unlike the rest, it is called while workers run.
void environment_frugal_heap(bool is_wanted);

// Call this after MPI has ended. It removes the temporary folder that was made for MPI, if any.
void environment_clean_up(void);
