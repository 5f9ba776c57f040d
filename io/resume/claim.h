// The right to write an output: decides whether to begin, continue or refuse it, and at the end
// gives it its name. All but claim_join() and claim_release() are for the first rank.
#pragma once

#include "io/array/write/single.h"
#include "io/resume/lock.h"
#include "io/resume/state.h"

typedef struct {
    const WriterSpec *spec;
    Lock lock;
    State state; // With a stamp: the output has its name, and only the clean-up is left.
    bool owns_pieces;
} Claim;

// `layout` tells one shape, type and storage from another.
bool claim_take(Claim *claim, uint64_t layout, int ranks, Error *error);

// For the other ranks, once they have the first one's state.
bool claim_join(Claim *claim, Error *error);

// Fails if the pieces have been removed, as those now under their names may be another run's.
bool claim_check_held(const Claim *claim, Error *error);

bool claim_save(const Claim *claim, Error *error);

// Renames the whole, synced file and removes the other pieces. Failing to remove one is a warning.
bool claim_publish(Claim *claim, const Losses *losses, Warnings *warnings, Error *error);

// Removes the pieces too, if they are this run's and hold no work. It may be called twice.
void claim_release(Claim *claim);
