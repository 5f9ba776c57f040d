// A counter in memory that the ranks of one node share, with which they append to one file. The
// main thread opens and closes it, and any thread may add to it.
//
// It is a mapped file in /dev/shm. MPI_Win_allocate_shared() would do the same, but fails at sites
// that confine Open MPI 4.1 to UCX for one-sided calls.
#pragma once

#include "parallel/ranks.h"

#include <stdatomic.h>

// Collective, for ranks that are all on one node. The counter starts at rank 0's `value`.
atomic_llong *counter_open(const Ranks *ranks, long long value, Error *error);

// Not collective. Accepts NULL.
void counter_close(atomic_llong *counter);
