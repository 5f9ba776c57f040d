// Reads a Zarr array's type and its fill value, as part of parsing it (parse.h).
#pragma once

#include "io/formats/zarr/read/fields.h"

bool voxel_type_read(const ArrayParser *parser);

// The field that gives the type, which the two versions name differently.
const json_t *voxel_type_field(const ZarrNode *node);
