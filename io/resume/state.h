// The state, NAME.partial.state, says which job a partial output belongs to and which other pieces
// it has. It is the first piece made and the last removed, and it lists each piece before that
// piece exists, so a kill never leaves a file that the next run does not know of.
//
// This module turns a state into bytes and back. claim.c calls it on the main thread.
#pragma once

#include "core/dataset.h"
#include "core/error.h"
#include "core/path.h"

// No run has this many ranks, arrays or notes. Removing pieces loops over those counts.
enum { MOST_PIECES = 1 << 24 };

typedef struct {
    uint64_t format;
    uint64_t run; // Drawn at random when the output is begun, and kept by runs that continue it.
    uint64_t job, input, layout; // The fingerprints and the layout of ClaimSpec.
    int64_t ranks;               // The most that any run had. Each may have journals and a spool.
    int64_t scratches, notes;    // One more than the highest number in use.
    int64_t offset;              // Where in NAME.partial the first voxel or chunk is.
    int64_t bytes;               // The size that NAME.partial was created with.
    uint64_t stamp;              // 0 until the output is about to get its name: see publish.h.
    Losses losses;               // Of the whole output. They are saved with the stamp.
    Path scratch_folder;         // Empty if scratch arrays lie beside the output.
    int64_t extra_arrays;        // How many arrays the output holds besides its first.
    bool is_folder;
} State;

typedef enum { STATE_EMPTY, STATE_VALID, STATE_NEWER, STATE_DAMAGED } StateKind;

// Anything but a valid state comes back zeroed, except for the format of a newer one.
StateKind state_parse(const void *bytes, size_t size, State *state);

bool state_load(int file, const char *path, State *state, StateKind *kind, Error *error);
bool state_save(int file, const char *path, const State *state, Error *error);

// The input fingerprint of a job that release 0.1.0 gave other voxels, as by computing in too
// narrow a type. That release stored the plain fingerprint, so the difference shows whose blocks
// and percentile counts must not be reused.
uint64_t state_correct_fingerprint(uint64_t input_fingerprint);

// Refuses a state that a newer release wrote. Always false.
bool state_refuse_format(const char *path, uint64_t format, Error *error);
