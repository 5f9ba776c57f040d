// Finishes the shards of a spread array (grid.h) at the commit. Each goes to one task on one rank,
// which appends any chunks that other ranks have spooled, and has the format add the index. None of
// that changes a byte that the journals describe, so after a kill it is simply done again.
#pragma once

#include "io/array/write/partial_array.h"

// Collective, on the main thread, once all ranks have closed their shards and journalled every
// chunk. It adds the bytes that this rank moved out of spools, and syncs nothing.
bool indexing_run(const PartialArray *array, int64_t *copied_bytes, Error *error);
