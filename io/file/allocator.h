// Reserves a mapped file's disk space in the background, ahead of the workers that fill it, which
// saves them some system time on each page. docs/developers/partial-outputs.md has the measurement.
// The writer starts and stops it on rank 0's main thread.
//
// Nobody waits for it or depends on it. A worker that gets to a page first allocates it, and it is
// mapping_claim() that keeps a full disk from raising SIGBUS.
#pragma once

#include "core/periodic.h"

#include <stdint.h>

// The range of an open file that holds an array's voxels. Each rank fills one share of it.
typedef struct {
    int file;
    int64_t offset, bytes;
    int64_t shares;
} AllocatedRange;

// Starts zeroed.
typedef struct {
    PeriodicThread periodic;
    AllocatedRange range;
    int64_t next_step;
} Allocator;

// The file must stay open until the allocator is stopped.
bool allocator_start(Allocator *allocator, AllocatedRange range, Error *error);

// Accepts one that is not running.
void allocator_stop(Allocator *allocator);
