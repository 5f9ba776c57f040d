// Starts, ends and aborts MPI for the process. The command does that for each run. The library does
// it only in a program that has not started MPI itself.
#pragma once

#include "parallel/groups.h"

// The command's start, on the main thread, after environment_prepare(). It gives MPI_COMM_WORLD.
Ranks mpi_life_start(const Callbacks *callbacks);

// The library's start, which does nothing if MPI has been started. Otherwise MPI runs until the
// process exits. Only one thread at a time may call it.
bool mpi_life_start_unless_running(Error *error);

// A launcher from another MPI starts copies that each believe they are alone. This refuses that,
// and sets `rank` to the copy's number, so that only one need say so.
bool mpi_life_check_launcher(int world_size, int *rank, Error *error);

// Gives MPI_COMM_WORLD, after that check.
bool mpi_life_find_world(MPI_Comm *world, Error *error);

// The `fatal` of core/callbacks.h. It prints the error, and ends all ranks.
void mpi_life_abort(void *user, const Error *error);
