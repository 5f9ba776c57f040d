// Creates the HDF5 file around the voxels: user block, dataset and metadata. For the first rank.
#pragma once

#include "io/array/write/array.h"
#include "io/array/write/single.h"

// Makes a new NAME.partial. An array that appends chunks gets its HDF5 file as NAME.partial.head,
// which no commit changes, and NAME.partial keeps room for it. Gives where voxels or chunks start.
bool header_create(const WriterSpec *spec, const Array *array, int64_t *offset, Warnings *warnings,
                   Error *error);
