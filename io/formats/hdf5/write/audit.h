// The chunk index is built in a way that HDF5 does not document, so before the output gets its name
// it is read back as any other program would read it.
#pragma once

#include "io/array/write/array.h"

// `places` has every chunk, in order, with its offset in the file. Checks the size of each, and the
// bytes of a few spread from the first to the last. `spare` has room for the largest.
bool audit_index(const Array *array, int file, const char *dataset, const ChunkPlace *places,
                 void *spare, Error *error);
