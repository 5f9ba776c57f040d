#include "io/array/format.h"
#include "io/formats/zarr/read/read.h"
#include "io/formats/zarr/write/image.h"
#include "io/formats/zarr/write/writing.h"

const Format format_zarr = {.name = "zarr", .reading = &zarr_reading, .writing = &zarr_writing};
const Format format_ome_zarr = {.name = "ome-zarr", .writing = &ome_zarr_writing};
