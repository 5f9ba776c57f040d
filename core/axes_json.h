// The model of axes as JSON, for the formats that have room for JSON but no convention of their own
// for voxel sizes. They keep it under the key volproc_axes, as a list with an object for each axis:
//
//     {"name": "z", "kind": "space", "unit": "micrometer", "size": 0.65, "origin": 12.0}
//
// What is unknown is left out.
#pragma once

#include "core/axes.h"
#include "core/json.h"

// Adds the key to an object, unless nothing is known. As object_with().
json_t *object_with_axes(json_t *object, const Axes *axes, int rank);

// Adds to `axes` what the key says, if the object has it for so many axes. An axis that has a name
// keeps it.
void axes_read_json(const json_t *object, int rank, Axes *axes);
