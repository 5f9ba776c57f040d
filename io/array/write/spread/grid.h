// A *spread* array lies in many files of a folder. Each holds one box of a regular grid, in one of
// three ways:
//
// - a chunk, and nothing else (put.h);
// - a shard: chunks in any order, and an index of them (shards.h, indexing.h);
// - a slice: contiguous voxels (slices.h).
//
// This module numbers those files in C order, and names and creates them. Any thread may call it.
#pragma once

#include "io/array/write/partial_array.h"

int64_t grid_file_count(const ArraySpec *array);

// A file's box is cut short at the array's edge.
Box grid_file_box(const ArraySpec *array, int64_t number);
int64_t grid_file_holding(const ArraySpec *array, const int64_t index[AXES]);

// A file at the array's edge counts the chunks beyond that edge too.
int64_t grid_chunks_a_file(const ArraySpec *array);

// The place of a chunk when all are ordered by their file, and in C order within it. Divided by
// grid_chunks_a_file(), it gives the file's number, and the remainder is its place in the file.
int64_t grid_chunk_position(const ArraySpec *array, int64_t chunk);

Path grid_file_path(const PartialArray *array, int64_t number);

// Opens one of the array's files with O_CREAT and these flags, and makes any folders between the
// array's and it. After a failure it gives -1, with errno set.
int grid_file_create(const PartialArray *array, const Path *path, int flags);

// Fails because somebody has removed some of the array's files during the run. Always false.
bool grid_fail_removed(const PartialArray *array, Error *error);
