// Reads a chunk index back, as any other program would, before the output gets its name. The index
// may have been built in a way that HDF5 does not document, so it is not taken on trust.
// chunk_index.c calls this on rank 0's main thread.
#pragma once

#include "io/array/format_writing.h"

#include <hdf5.h>

// The appended chunks that an index is built from, and is checked against.
typedef struct {
    const ArrayFile *file;
    int descriptor; // Of file->path.
    const PlacedChunks *chunks;
    char *spare; // Room for the largest chunk.
} ChunkSource;

// The position of a chunk's first voxel, which is how HDF5 names a chunk.
void chunk_source_corner(const ChunkSource *source, const ChunkPlace *place, hsize_t *corner);

// Checks that the HDF5 file at `path` has the size of every chunk right, and the bytes of a few
// that are spread from the first to the last. What is wrong with the file goes into `defect`. Only
// a failure to read it, which says nothing about the index, goes into `error`.
bool audit_index(const ChunkSource *source, const char *path, Error *defect, Error *error);
