// A claim is one run's right to write an output. Taking it locks the output and decides whether to
// begin it, to continue what an earlier run left, or to refuse. At the end, the claim gives the
// output its name and removes the pieces (see partial_files.h).
//
// The writer calls these on the main thread. None is collective. Every rank calls claim_new() and
// claim_release(), the other ranks call claim_join(), and the rest are for rank 0.
#pragma once

#include "core/warnings.h"
#include "io/resume/lock.h"
#include "io/resume/state.h"

// The output that a run wants to write. What it points to must outlive the claim.
typedef struct {
    const char *output; // The final name. A folder's has no slash at its end.
    bool overwrite;
    const char *scratch_folder; // NULL puts scratch arrays beside the output.
    // A partial output is continued only if these three are what they were. `layout` is a hash that
    // tells one shape, type and storage from another.
    uint64_t job_fingerprint, input_fingerprint, layout;
    // The job's fingerprint if its output were HDF5, which release 0.1.0 wrote under any name. A
    // partial output with this one is never discarded for the same job in another format.
    uint64_t hdf5_job_fingerprint;
    int ranks;
    int extra_arrays; // How many arrays the output holds besides its first.
    // NULL if the output is a file. Otherwise NAME.partial is a folder, which the caller creates,
    // fills and syncs. An older folder is replaced only if this function vouches that it holds an
    // output of the same format and nothing else; if not, it sets an error that says why. It is
    // asked when the claim is taken, and again just before the folder is replaced.
    bool (*check_older_folder)(const void *context, Error *error);
    const void *context; // For that function.
} ClaimSpec;

typedef struct {
    ClaimSpec spec;
    Lock lock;
    // If this has a stamp after claim_take(), an earlier run gave the output its name and was then
    // killed. Nothing is left to write, and claim_publish() only removes the pieces.
    State state;
    bool owns_pieces; // False while the pieces may be another job's, which must stay untouched.
    // Set by the caller if partial_rebuilt() is to get the output's name. NAME.partial then stays
    // as the journals describe it until it is removed with them, so a kill loses nothing.
    bool is_rebuilt;
    bool is_abandoned; // No run could continue the pieces, whatever they hold.
} Claim;

// Touches no file.
Claim claim_new(const ClaimSpec *spec);

// Locks the output, and leaves a saved state: an earlier run's if it can be continued, or a new
// one.
bool claim_take(Claim *claim, Warnings *warnings, Error *error);

// Shares the lock, and checks that this rank sees the same files. `claim->state` must already be a
// copy of rank 0's.
bool claim_join(Claim *claim, Error *error);

// Fails if the pieces have been removed, since those now under their names may be another run's.
bool claim_check_held(const Claim *claim, Error *error);

// Saves the state after the caller has changed it.
bool claim_save(const Claim *claim, Error *error);

// Where the finished output lies before claim_publish(). An earlier run may have given it its name.
Path claim_whole_path(const Claim *claim);

// Gives the whole, synced NAME.partial its name, and removes the other pieces. Failing to remove
// one is only a warning. `losses` are kept for a run that finds this one killed after the rename.
bool claim_publish(Claim *claim, const Losses *losses, Warnings *warnings, Error *error);

// Unlocks the output. Rank 0 also removes the pieces if they hold no work to continue, so the other
// ranks should have let go by then. It may be called twice.
void claim_release(Claim *claim);
