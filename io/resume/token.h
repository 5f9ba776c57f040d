// A random word after a scratch array's voxels, which its journals are bound to. They lie beside
// the output, but the scratch folder may be a node's own, where one path names a different file on
// each.
#pragma once

#include "io/array/write/array.h"

// Creates the array's file, with a new token.
bool token_create(Array *array, Error *error);

// Gives 0 where the file is absent or of the wrong size.
bool token_read(const Array *array, uint64_t *token, Error *error);
