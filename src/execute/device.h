// Chooses one back end for all ranks. CUDA takes some tenths of a second to start, so it does that
// on a thread of its own while the run opens files and reads its first blocks.
#pragma once

#include "core/warnings.h"
#include "kernels/backend.h"
#include "parallel/groups.h"
#include "src/execute/binding.h"
#include "src/execute/cores.h"
#include "src/job/job.h"

#include <pthread.h>
#include <semaphore.h>

typedef struct {
    const Backend *backend; // NULL until device_choose() succeeds.
    DeviceInfo info;
    int sharers;                   // Ranks on this card.
    int numa_node;                 // The card's, or NUMA_UNKNOWN.
    int ranks_at[MOST_NUMA_NODES]; // The node's ranks, counted by the NUMA node of their cards.

    BackendChoice choice;
    const NumaLayout *numa;
    Claimant *claimants; // The ranks of this node that see the same cards as this one.
    int claimant_count, own_claim;
    pthread_t thread;
    bool thread_runs, is_current;
    sem_t
        searched; // The thread has set `info`, `numa_node`, and what follows up to `search_error`.
    int visible, number;
    Error search_error, context_error;
} Device;

// Collective. Call device_end() after a failure too.
bool device_start(Device *device, BackendChoice choice, const RankGroups *ranks, const Cores *cores,
                  Error *error);

// Collective, and does nothing once it has succeeded. Waits only until the devices are known.
bool device_choose(Device *device, const RankGroups *ranks, Warnings *warnings, Error *error);

// Waits until the back end can be used from this thread.
bool device_await(Device *device, Error *error);

void device_end(Device *device);
