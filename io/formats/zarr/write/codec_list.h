// Says in Zarr's terms how an array's chunks are encoded, for its metadata. As in core/json.h, each
// function gives NULL when memory runs out.
#pragma once

#include "core/json.h"
#include "io/array/output_spec.h"

// The last `rank` lengths, as a list.
json_t *zarr_lengths(const int64_t lengths[AXES], int rank);

// The `codecs` of version 3.
json_t *zarr_codec_list(const ArraySpec *array);

// The `compressor` of version 2, which is JSON's null where there is none.
json_t *zarr_compressor(const ArraySpec *array);
