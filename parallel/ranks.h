// A group of MPI ranks that work on one thing, and how they fail together. A step that can fail on
// one rank ends in ranks_agree(), so that no rank is left waiting in a collective call that another
// has skipped. Every layer that uses MPI calls this, on the main thread unless a function says so.
#pragma once

#include "core/callbacks.h"

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    MPI_Comm comm; // MPI_COMM_NULL for a lone process that does without MPI.
    int rank, size;
    bool one_node; // All of them share one node's memory.
    const Callbacks *callbacks;
} Ranks;

// Whether a failed write through MPI-IO will be reported. Open MPI's aggregating writers report
// success, so that holds only if the environment has chosen another, as the command's always has.
bool mpi_io_reports_failures(void);

// Ends the whole job with this error, through the `fatal` callback. It is for failures after which
// the ranks cannot agree. Any thread may call it.
_Noreturn void ranks_fatal(const Ranks *ranks, const Error *error);

// Ends the whole job if `code`, the result of an MPI call, is a failure. Here and below, `what`
// completes the message "MPI failed while ...".
void ranks_check(const Ranks *ranks, int code, const char *what);

// Waits for a request without spinning, since a waiting rank's core may be another rank's worker.
void ranks_await(const Ranks *ranks, MPI_Request *request, const char *what);

// Collective. True if `ok` on every rank; otherwise all get the error of the lowest that failed.
bool ranks_all_ok(const Ranks *ranks, bool ok, Error *error);

// The same, in a form from which compilers and analysers see that a true result implies `ok`.
static inline bool ranks_agree(const Ranks *ranks, bool ok, Error *error) {
    return ranks_all_ok(ranks, ok, error) && ok;
}

// Collective. Every rank gets rank 0's bytes, however many. All must give the same size.
void ranks_broadcast(const Ranks *ranks, void *data, size_t size, const char *what);

// Collective. Replaces each value with the result of `operation`, such as MPI_SUM, over all ranks.
void ranks_combine(const Ranks *ranks, int64_t *values, int count, MPI_Op operation,
                   const char *what);

// Collective. Every rank gets the `size` bytes of each rank, in rank order, in `all`.
void ranks_exchange(const Ranks *ranks, const void *own, int size, void *all, const char *what);
