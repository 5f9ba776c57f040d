// Turns a file of appended chunks into an HDF5 file, by giving it a chunk index. The writer calls
// it on rank 0's main thread, as an output is committed.
//
// The quick way lets HDF5 adopt each chunk where it lies (output_driver.h), which rests on
// behaviour that HDF5 does not document. If that fails, or the index does not read back, the chunks
// are copied into a fresh file with plain H5Dwrite_chunk(). Neither way changes the bytes that the
// journals describe, so after a kill at any moment the next run just does this again.
#pragma once

#include "io/array/format_writing.h"

// These are FormatWriting.finish and FormatWriting.rebuild.
bool hdf5_index_chunks(const ArrayFile *file, int descriptor, const PlacedChunks *chunks,
                       bool *must_rebuild, Error *error);
bool hdf5_rebuild_chunks(const ArrayFile *file, int descriptor, const PlacedChunks *chunks,
                         Error *error);
