// A token is a random word after a scratch array's voxels, to which the array's journals are bound.
// The journals lie beside the output, but the scratch folder may be on a node's own disk, where one
// path names a different file on each node. The token shows whether this is the file that they
// describe. The writer calls these on the main thread as it opens a scratch array.
#pragma once

#include "core/error.h"

#include <stdint.h>

// Creates the file of an array of `voxel_bytes`, with a new token, which is never 0.
bool token_create(const char *path, int64_t voxel_bytes, uint64_t *token, Error *error);

// Gives 0 where the file is absent or of the wrong size.
bool token_read(const char *path, int64_t voxel_bytes, uint64_t *token, Error *error);
