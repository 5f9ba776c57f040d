// Stores a block of a contiguous array on the pool: through a mapping, with pwrite(), or with
// pwrite() under locks, as the array's method says. The writer calls this on the main thread.
#pragma once

#include "io/array/write/partial_array.h"

// As writer_start().
bool contiguous_write_start(const PartialArray *array, const View *block, TaskGroup *group,
                            Error *error);
