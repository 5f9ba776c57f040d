// Maps part of an output file into memory, so that many workers can fill it at once; pwrite() to
// one file uses only one core. A writer opens a mapping for each block, and that block's tasks
// share it.
//
// Touching a mapped page for which the disk has no room raises SIGBUS. Pages are therefore made
// ready by mapping_claim() before they are touched, which on a full disk merely gives NULL. The
// caller then uses pwrite(), which either works or names the cause.
#pragma once

#include "core/error.h"

#include <stdatomic.h>
#include <stdint.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

typedef struct {
    char *base;         // NULL where nothing is mapped.
    int64_t start, end; // Offsets in the file. Like `base`, they are multiples of a huge page.
    atomic_llong users;
} Mapping;

// The range may be empty or reach past the file's end. If it cannot be mapped, the result is a
// mapping that holds nothing.
Mapping *mapping_open(int file, int64_t start, int64_t end, int64_t users, Error *error);

// Says that this many users have finished. The last frees the mapping.
void mapping_leave(Mapping *mapping, int64_t users);

bool mapping_holds(const Mapping *mapping, int64_t offset, int64_t bytes);

// Gives the address of these bytes of the file, ready to be written, or NULL.
char *mapping_claim(const Mapping *mapping, int64_t offset, int64_t bytes);

// Takes written pages out of this process's resident memory. Their bytes stay in the file.
void mapping_drop(const Mapping *mapping, int64_t offset, int64_t bytes);
