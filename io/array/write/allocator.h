// Allocates a contiguous array's disk space in the background, ahead of the ranks that fill it.
// Nobody waits for it: a write that gets there first allocates its own pages.
#pragma once

#include "core/periodic.h"
#include "io/array/write/partial_array.h"

// Starts zeroed.
typedef struct {
    PeriodicThread periodic;
    const PartialArray *array;
    int64_t step;
} Allocator;

bool allocator_start(Allocator *allocator, const PartialArray *array, Error *error);
// Accepts one that is not running.
void allocator_stop(Allocator *allocator);
