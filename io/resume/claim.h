// The right to write an output: decides whether to begin, continue or refuse it, and at the end
// gives it its name. All but claim_join() and claim_release() are for the first rank.
#pragma once

#include "core/warnings.h"
#include "io/resume/lock.h"
#include "io/resume/state.h"

// The output that a run wants to write. What it points to must outlive the claim.
typedef struct {
    const char *output; // The final name.
    bool overwrite;
    const char *scratch_folder; // NULL puts scratch arrays beside the output.
    // A partial output is continued only if these three are what they were. `layout` is a hash that
    // tells one shape, type and storage from another.
    uint64_t job_fingerprint, input_fingerprint, layout;
    int ranks;
} ClaimSpec;

typedef struct {
    ClaimSpec spec;
    Lock lock;
    State state; // With a stamp: the output has its name, and only the clean-up is left.
    bool owns_pieces;
} Claim;

// Every rank starts with this. It touches no file.
Claim claim_new(const ClaimSpec *spec);

bool claim_take(Claim *claim, Warnings *warnings, Error *error);

// For the other ranks, once they have the first one's state.
bool claim_join(Claim *claim, Error *error);

// Fails if the pieces have been removed, as those now under their names may be another run's.
bool claim_check_held(const Claim *claim, Error *error);

bool claim_save(const Claim *claim, Error *error);

// Renames the whole, synced file and removes the other pieces. Failing to remove one is a warning.
bool claim_publish(Claim *claim, const Losses *losses, Warnings *warnings, Error *error);

// Removes the pieces too, if they are this run's and hold no work. It may be called twice.
void claim_release(Claim *claim);
