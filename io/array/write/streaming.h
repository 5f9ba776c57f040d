// Stores the blocks of a contiguous array past the page cache, for the method WRITE_UNCACHED. The
// main thread starts each block, and the pool's lane for disk writes does the work.
#pragma once

#include "core/view.h"
#include "io/array/write/partial_array.h"

// Whether a block of this extent lies in the array's file in runs that are long enough.
bool streaming_suits_block(const ArraySpec *array, const int64_t extent[AXES]);

// As writer_start().
bool streaming_write_start(const PartialArray *array, const View *block, TaskGroup *group,
                           Error *error);
