// How ranks learn of each other while they work. Every rank attends the same numbered rounds, each
// one non-blocking reduction, and a failed or idle rank keeps attending until none is busy.
#pragma once

#include "parallel/ranks.h"

#include <stdint.h>

typedef struct {
    // Each is the largest over the ranks.
    int64_t failed;
    int64_t stop;       // From stop_reason().
    int64_t busy;       // Work is in flight, or will be started.
    int64_t unfinished; // Work is left that a stop would not start.
    int64_t writing;    // A block waits for a collective write.
    int64_t save_due;   // It is time for the consumer's save().
    int64_t remaining;  // Of a rank's own work, in any unit: the slowest rank sets the ETA.
} RoundStatus;

typedef struct {
    const Ranks *ranks;
    RoundStatus sent;
    RoundStatus result; // Valid from rounds_poll() until the next round is joined.
    int64_t heard_stop; // From any round so far.
    MPI_Request request;
    bool in_flight;
    double joined_at;
} Rounds;

// Joins the next round, if the last is over and either some time has passed or it is urgent.
void rounds_join(Rounds *rounds, const RoundStatus *mine, bool urgent);

// True once for each round, when its result is in.
bool rounds_poll(Rounds *rounds);
