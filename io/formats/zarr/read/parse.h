// Parses the metadata of a Zarr array, on the main thread, and touches no file. Whatever could
// change values and is not understood is refused by name.
#pragma once

#include "io/formats/zarr/read/array.h"
#include "io/formats/zarr/read/node.h"

bool zarr_array_parse(const ZarrNode *node, ZarrArray *array, Error *error);
