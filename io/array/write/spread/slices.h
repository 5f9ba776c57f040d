// Writes blocks of a spread array (grid.h) whose files hold contiguous voxels. Each task opens one
// file, so the workers write to different files, which the kernel lets them do at once.
//
// A block may hold just a part of a slice, and other ranks the rest. Whoever has a slice's first
// voxel also writes its outline.
#pragma once

#include "io/array/write/partial_array.h"
#include "io/array/write/runs.h"

// Where the voxels lie in the file of this number. For any thread.
FileLayout slice_layout(const PartialArray *array, int64_t number);

// For rank 0, before any block is written. Creates every file that is not there yet.
bool slices_create(const PartialArray *array, Error *error);

// As writer_start().
bool slices_write_start(const PartialArray *array, const View *block, TaskGroup *group,
                        Error *error);
