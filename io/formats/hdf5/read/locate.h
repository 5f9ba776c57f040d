// Finds out where HDF5's chunks lie in their file, without reading them, so that the workers can.
// It is for the main thread. See input_driver.h for how the address is learnt.
#pragma once

#include "io/array/read/chunk_batch.h"
#include "io/array/read/source.h"
#include "io/formats/hdf5/util.h"

// As `locate` in io/array/format_reading.h.
bool locate_chunks(Source *source, ChunkBatch *batch, Error *error);

// The two steps for one chunk, whose first voxel is at `corner`. After a failure, hdf5_cause() says
// why. The first gives the stored size, which is zero for a chunk that was never written.
bool locate_size(hid_t dataset, const hsize_t *corner, int64_t *size);

// The second takes that size from `chunk`, and sets its `skipped` and its `offset`, which may be
// NO_ADDRESS. It sets the error only when memory runs out.
bool locate_bytes(hid_t dataset, const hsize_t *corner, LocatedChunk *chunk, Error *error);
