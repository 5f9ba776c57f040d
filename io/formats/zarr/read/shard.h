// Reads the index of a shard, which says where each of its chunks lies in the file. Workers call
// this, as does `volproc info` on the main thread. None of the file's bytes is trusted.
#pragma once

#include "io/array/read/file_index.h"
#include "io/formats/zarr/read/array.h"

// The index has only its places filled in. The caller releases it.
FileIndex *shard_read_index(const ZarrArray *array, const InputFile *file, int descriptor,
                            Error *error);
