// Writes the JSON documents of a Zarr output, in the form of version 2 or 3. Rank 0 calls these on
// the main thread, from a format's `describe` (io/array/format_writing.h).
#pragma once

#include "core/json.h"
#include "io/array/output_spec.h"

// Describes a plain store: one array at `root`, or else arrays under their paths, with the groups
// above them. The root and each array get the attributes of zarr_with_provenance().
bool zarr_describe_store(const OutputSpec *spec, const char *root, Error *error);

// Describes an array in its folder within `root`. It takes over the attributes.
bool zarr_describe_array(const ArraySpec *array, const char *root, json_t *attributes,
                         Error *error);

// Makes `folder` a group. It takes over the attributes, which are NULL if memory has run out.
bool zarr_describe_group(const char *folder, int version, json_t *attributes, Error *error);

// Adds the job's text and volproc's version. As object_with().
json_t *zarr_with_provenance(json_t *attributes, const ArraySpec *array);
