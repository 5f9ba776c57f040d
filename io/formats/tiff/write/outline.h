// The *outline* of a TIFF is all of it but its voxels: the header, and a directory for each page.
//
// Uncompressed pages lie end to end, behind the first directory and before the others, so the
// outline can be written before any voxel. Compressed strips are the array's chunks. They lie in
// any order, and all directories are written behind them at the end. A slice has all its
// directories behind its voxels too. Those then start at the same offset in every run, although the
// job's text may differ in a run that continues another.
//
// The main thread makes an outline. Any thread may then write it, to any number of files.
#pragma once

#include "io/array/format_writing.h"
#include "io/formats/tiff/write/directory.h"

typedef struct {
    PageTags tags;
    int64_t page_count;
    int64_t offset; // Where the voxels start, or the least offset that a strip may have.
    bool is_slice, must_be_big;
    // A file that is too large for 32-bit offsets then gets one directory, and is not a BigTIFF.
    bool has_imagej_layout;
} TiffOutline;

// For a file that holds the whole array. `stripe_bytes` is the disk's, or 0. `ome_name` names the
// image in an OME-TIFF, and is NULL for any other.
TiffOutline *tiff_outline_of_array(const ArraySpec *array, int64_t stripe_bytes,
                                   const char *ome_name, Error *error);

// For each of the files that hold one index of the array's first axis.
TiffOutline *tiff_outline_of_slice(const ArraySpec *array, Error *error);

// Accepts NULL.
void tiff_outline_free(TiffOutline *outline);

// For uncompressed voxels. It gives the file its final size, and leaves the voxels' bytes alone.
// `path` is for messages. Neither this nor the next function syncs the file.
bool tiff_outline_write(const TiffOutline *outline, int descriptor, const char *path, Error *error);

// For compressed strips, of which it needs only `places` (their offsets and sizes) and `end`.
bool tiff_outline_write_index(const TiffOutline *outline, const PlacedChunks *strips,
                              int descriptor, const char *path, Error *error);
