// Stores a block of a chunked array on the pool. Each task cuts chunks out of the block, encodes
// them into a batch (io/codec) and hands that to the format to be placed. The writer calls this on
// the main thread.
#pragma once

#include "io/array/write/partial_array.h"

// As writer_start().
bool chunked_write_start(const PartialArray *array, const View *block, TaskGroup *group,
                         Error *error);
