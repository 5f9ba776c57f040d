// Chooses one back end for all ranks, and a GPU for each. CUDA takes some tenths of a second to
// start, so it does that on a thread of its own while the run opens files and reads its first
// blocks. The context calls the functions in the order given here, on the main thread, except that
// the pipeline calls device_await() just before it first needs the back end.
#pragma once

#include "core/warnings.h"
#include "kernels/backend.h"
#include "parallel/groups.h"
#include "src/execute/binding.h"
#include "src/execute/cores.h"
#include "src/job/job.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

typedef struct {
    const Backend *backend; // NULL until device_choose() succeeds.
    DeviceInfo info;
    int sharers;                   // Ranks on this card.
    int numa_node;                 // The card's, or NUMA_UNKNOWN.
    int ranks_at[MOST_NUMA_NODES]; // The node's ranks, counted by the NUMA node of their cards.

    BackendChoice choice;
    const NumaLayout *numa;
    Claimant *claimants; // The ranks of this node that see the same cards as this one.
    int claimant_count;
    int own_claim;   // This rank's index among them.
    bool is_current; // The main thread has selected the device.

    // The thread first searches for a card. It posts `searched` once it has set `info`, `numa_node`
    // and the three members that follow. Then it has CUDA prepare the card, which takes longer.
    pthread_t thread;
    bool thread_runs;
    sem_t searched;
    int visible; // How many cards this rank sees, or zero if it can use none.
    int number;  // CUDA's number for the chosen one.
    Error search_error;
    atomic_bool is_prepared; // The thread is about to end.
    Error prepare_error;     // Valid once the thread has been joined.
} Device;

// Collective. Starts CUDA without waiting for it. Call device_end() after a failure too.
bool device_start(Device *device, BackendChoice choice, const RankGroups *ranks, const Cores *cores,
                  Error *error);

// Collective, and does nothing once it has succeeded. Waits only until the cards are known, and
// falls back to the CPU with a warning unless every rank has one.
bool device_choose(Device *device, const RankGroups *ranks, Warnings *warnings, Error *error);

// Whether device_await() would have to wait for CUDA.
bool device_is_starting(const Device *device);

// Waits until the back end can be used from this thread.
bool device_await(Device *device, Error *error);

// Accepts a zeroed device.
void device_end(Device *device);
