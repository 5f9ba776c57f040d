// NAME.partial.state: whose partial output this is, and which other pieces belong to it. It is the
// first piece made and the last removed, and it lists a piece before that piece exists.
#pragma once

#include "core/dataset.h"
#include "io/file/disk.h"

typedef struct {
    uint64_t format;
    uint64_t run; // Drawn at random when the output is begun.
    uint64_t job, input, layout;
    int64_t ranks;            // The most that any run had: each may have a journal and a spool.
    int64_t scratches, notes; // One more than the highest number in use.
    int64_t offset;           // In NAME.partial, of the first voxel or chunk.
    int64_t bytes;            // The size that NAME.partial was created with.
    uint64_t stamp;           // Of the finished file, from just before it gets its name.
    Losses losses;            // Of the finished file.
    Path scratch_folder;      // Empty: beside the output.
} State;

typedef enum { STATE_EMPTY, STATE_VALID, STATE_NEWER, STATE_DAMAGED } StateKind;

// Anything but a valid state comes back zeroed, except for the format of a newer one.
StateKind state_parse(const void *bytes, size_t size, State *state);

bool state_load(int file, const char *path, State *state, StateKind *kind, Error *error);
bool state_save(int file, const char *path, const State *state, Error *error);

// The input fingerprint of a job that computes in float64 only because a constant does not suit
// float32. Release 0.1.0 ran such a job in float32 and stored the plain fingerprint, so the
// difference shows whose blocks and percentile counts must not be reused.
uint64_t state_widen_fingerprint(uint64_t input_fingerprint);

// Always false.
bool state_refuse_format(const char *path, uint64_t format, Error *error);
