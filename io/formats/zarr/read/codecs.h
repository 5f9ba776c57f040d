// Translates a Zarr array's codecs into an order of axes, a byte order, a chain of our own codecs
// and perhaps a layout of shards. It is the last part of parsing an array (parse.h).
#pragma once

#include "io/formats/zarr/read/fields.h"

// The array must have its shape, type and cell.
bool zarr_codecs_read(const ArrayParser *parser);
