// Copies the start of one file into another, with the pool's help and within the staging memory.
// A commit uses it for spools and heads, on the main thread. It is not collective.
#pragma once

#include "core/workers.h"

typedef struct {
    const char *from;
    int64_t bytes;
    const char *to; // For messages.
    int to_descriptor;
    int64_t to_offset;
} FileCopy;

// Returns when the bytes are written. It does not sync them.
bool file_copy(const FileCopy *copy, const Workers *workers, Error *error);
