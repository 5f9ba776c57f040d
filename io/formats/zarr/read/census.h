// Counts the chunks that a Zarr array really stores, for `volproc info`. An absent chunk reads as
// the fill value, so this count is the only sign of a store that was half copied. It visits every
// file, and reads the index of every shard, on the main thread.
#pragma once

#include "io/formats/zarr/read/array.h"

typedef struct {
    int64_t chunks; // All that the array's shape calls for.
    int64_t stored_chunks, stored_bytes;
} ChunkCensus;

bool census_take(const char *folder, const ZarrArray *array, ChunkCensus *census, Error *error);
