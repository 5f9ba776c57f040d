// Stores the encoded chunks of a spread array (grid.h), each in a file of its own or in its shard,
// and journals them. Any threads of any ranks may call these at once.
#pragma once

#include "io/array/write/partial_array.h"

// A chunk of no bytes is one that was left out. The batch's memory is free again on return.
bool spread_put(const PartialArray *array, const EncodedBatch *batch, Error *error);

// For a chunk of zeros, in a format that omits those.
bool spread_leave_out(const PartialArray *array, int64_t chunk, Error *error);
