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
bool ranks_all_ok(const Ranks *ranks, bool ok, Error *error);

// The same, in a form from which compilers and analysers see that a true result implies `ok`.
static inline bool ranks_agree(const Ranks *ranks, bool ok, Error *error) {
    return ranks_all_ok(ranks, ok, error) && ok;
}

// Waits without spinning, since a waiting rank's core may be another's worker.
void mpi_await(MPI_Request *request, const char *what);
