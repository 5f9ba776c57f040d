// HDF5's half of the writing seam (io/array/format_writing.h). An output is one file with one
// dataset, whose voxels the writer stores by itself: HDF5 only creates the file and indexes chunks.
#pragma once

#include "io/array/format_writing.h"

extern const FormatWriting hdf5_writing;
