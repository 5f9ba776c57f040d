// Writes the JSON documents of a Zarr output, in the form of version 2 or 3. Rank 0 calls these on
// the main thread, from a format's `describe` (io/array/format_writing.h).
#pragma once

#include "core/json.h"
#include "io/array/output_spec.h"

// Describes each of the output's arrays in its folder within `root`. An array that lies at the root
// also gets the attributes of zarr_with_provenance().
bool zarr_describe_arrays(const OutputSpec *spec, const char *root, Error *error);

// Makes `folder` a group. It takes over the attributes, which are NULL if memory has run out.
bool zarr_describe_group(const char *folder, int version, json_t *attributes, Error *error);

// Adds the job's text and volproc's version, for the node at an output's root. As object_with().
json_t *zarr_with_provenance(json_t *attributes, const ArraySpec *array);
