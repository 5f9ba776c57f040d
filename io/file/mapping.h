// A shared mapping of part of a file, for the tasks of one block. Pages are claimed before they are
// touched, so a full disk is a false return and never a SIGBUS; the caller then uses pwrite(),
// which works or names the cause.
#pragma once

#include "core/error.h"

#include <stdatomic.h>
#include <stdint.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

typedef struct {
    char *base;         // NULL where nothing is mapped.
    int64_t start, end; // Like the base, at multiples of a huge page.
    atomic_llong users;
} Mapping;

// The range may be empty or lie past the file's end. Each user calls mapping_leave() once.
Mapping *mapping_open(int file, int64_t start, int64_t end, int64_t users, Error *error);
void mapping_leave(Mapping *mapping, int64_t users);

bool mapping_holds(const Mapping *mapping, int64_t offset, int64_t bytes);

// The address of the file's bytes, ready to be written, or NULL.
char *mapping_claim(const Mapping *mapping, int64_t offset, int64_t bytes);

// Takes written pages out of this process's resident memory.
void mapping_drop(const Mapping *mapping, int64_t offset, int64_t bytes);
