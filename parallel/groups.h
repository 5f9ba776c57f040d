// The groups of ranks that a context works with. Each has a communicator of its own, so volproc's
// messages and error handling never mix with those of the program that it runs in. The context
// makes them, on the main thread.
#pragma once

#include "parallel/ranks.h"

typedef struct {
    Ranks all;
    Ranks node; // The ranks that share this one's memory.
    Ranks self; // This rank alone, for the small outputs of a batch.
} RankGroups;

// Describes a communicator without duplicating it, and makes its MPI calls return their errors.
Ranks ranks_of(MPI_Comm comm, const Callbacks *callbacks);

// Both are collective over `comm`, which is left as it is. With MPI_COMM_NULL each group is this
// process alone, and its rounds and the functions of ranks.h make no MPI call.
RankGroups rank_groups_make(MPI_Comm comm, const Callbacks *callbacks);
void rank_groups_free(RankGroups *groups);
