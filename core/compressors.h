// How much memory a compression library takes while it encodes a chunk. The planner and the
// encoders count that against the host budget. The figures are kept here, and not asked of the
// libraries, so that ranks make the same plan even where their libraries' versions differ.
#pragma once

#include "core/dataset.h"

// An upper bound for one compressor's tables, beside the chunk's plain and encoded bytes.
int64_t compressor_state_bytes(const Storage *storage, int64_t chunk_bytes);
