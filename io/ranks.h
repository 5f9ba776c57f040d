// Ranks agree on an error and fail together.
#pragma once

#include "core/error.h"

#include <mpi.h>

typedef struct {
    MPI_Comm comm;
    int rank, size;
    bool one_node;
} Ranks;

// Ends the whole job with a message if an MPI call failed: ranks that cannot talk cannot agree.
void mpi_check(int code, const char *what);

// Collective. True if `ok` on every rank; otherwise all get the error of the lowest that failed.
bool ranks_agree(const Ranks *ranks, bool ok, Error *error);

// Waits without spinning, since a waiting rank's core may be another's worker.
void mpi_await(MPI_Request *request, const char *what);
