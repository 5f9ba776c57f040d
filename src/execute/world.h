// Starts and ends MPI for the commands that run on many ranks.
#pragma once

#include "io/array/read_context.h"
#include "parallel/ranks.h"
#include "src/execute/numa.h"

typedef struct {
    Ranks all;
    Ranks node; // The ranks that share this one's memory.
    Ranks self;
    ReadContext *reading;
    NumaLayout numa;
    cpu_set_t allowed;     // The cores that the launcher lets this rank run on.
    int cores;             // How many those are.
    int threads;           // Its share of those, where other ranks may run on them too.
    int node_cores_in_use; // That any rank on the node may run on.
} World;

// Collective. Starts MPI and HDF5, and refuses a launcher from another MPI. After a failure too,
// `all.rank` says who prints, and world_end() must be called.
bool world_start(World *world, Error *error);

// Collective. Rank 0 prints the error, if any, before any rank may exit. Returns the exit status.
int world_end(World *world, const Error *error);
