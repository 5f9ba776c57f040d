// Prepares, opens and finishes the folder of a spread array (grid.h), which lies within
// NAME.partial. Its spools must not be published with it, so they lie in NAME.partial.arrays, which
// is removed with the other pieces. These calls are for the main thread.
//
// Syncing each of a million files would take far longer than writing them. So a rank syncs the
// folder's whole file system, with one call, wherever it would otherwise sync an array's file.
#pragma once

#include "io/array/write/partial_array.h"

// For all ranks, before the rest. Has the format work out what surrounds each file's voxels.
bool folder_open_outline(PartialArray *array, Error *error);

// For rank 0. As prepare_file(), but each array is taken up or begun by itself.
bool folder_prepare(const PartialArray *first, ArraySetup *setups, Error *error);

// For all ranks, once rank 0 has prepared it. The array's descriptor is then the folder's.
bool folder_open(PartialArray *array, Error *error);

// Collective, once every voxel is recorded and any shards are flushed. Leaves the array's files
// whole, and adds the bytes that this rank moved to do so.
bool folder_index(const PartialArray *array, int64_t *copied_bytes, Error *error);

// Collective, for the last array, once all have been indexed. Leaves the whole output synced.
bool folder_finish(const PartialArray *last, Error *error);

// Frees what the two calls that open have allocated. It does nothing to other arrays.
void folder_close(PartialArray *array);
