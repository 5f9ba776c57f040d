// How ranks learn of each other while they work, without waiting for each other. A *round* is one
// non-blocking reduction of every rank's status. All ranks attend the same rounds, and a failed or
// idle rank keeps attending until none is busy, so all of them leave after the same round. The
// pipeline and batches use it, on the main thread.
#pragma once

#include "parallel/ranks.h"

#include <stdint.h>

// What a rank says of itself. In a round's result, each member is the largest over the ranks.
typedef struct {
    int64_t failed;
    int64_t stop;       // A StopReason.
    int64_t busy;       // Work is in flight, or will be started.
    int64_t unfinished; // Work is left that a stop would not start.
    int64_t writing;    // A block waits for a collective write.
    int64_t save_due;   // It is time for all ranks to save their progress together.
    int64_t remaining;  // How much of its own work is left, in any unit.
} RoundStatus;

// Starts zeroed, apart from `ranks`.
typedef struct {
    const Ranks *ranks;
    RoundStatus sent;
    RoundStatus result; // Valid from rounds_poll() until the next round is joined.
    int64_t heard_stop; // The StopReason of the latest round that had one.
    MPI_Request request;
    bool in_flight;
    double joined_at;
} Rounds;

// Joins the next round, if the last is over and either some time has passed or it is urgent. It is
// collective, but does not wait for the other ranks.
void rounds_join(Rounds *rounds, const RoundStatus *mine, bool urgent);

// True once for each round, when its result has arrived.
bool rounds_poll(Rounds *rounds);
