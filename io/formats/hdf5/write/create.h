// Creates the HDF5 file around the voxels: its user block, its dataset and the metadata that is
// carried over from the input. The writer calls it on rank 0's main thread.
#pragma once

#include "io/array/format_writing.h"

// This is FormatWriting.create. A head is a whole HDF5 file whose dataset has no chunks yet.
bool hdf5_create_output(const ArrayFile *file, bool appended, int64_t *offsets, Error *error);
