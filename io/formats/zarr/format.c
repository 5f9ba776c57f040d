#include "io/array/format.h"
#include "io/formats/zarr/read/read.h"

const Format format_zarr = {.name = "zarr", .reading = &zarr_reading};
