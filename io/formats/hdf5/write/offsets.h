// Reads back where the voxels of each dataset lie in a partial output. A run that continues a file
// of several contiguous arrays calls this on rank 0's main thread.
#pragma once

#include "io/array/format_writing.h"

// This is FormatWriting.find_offsets.
bool hdf5_find_offsets(const ArrayFile *file, int64_t *offsets, Error *error);
