#include "io/array/format.h"
#include "io/formats/tiff/read/read.h"
#include "io/formats/tiff/write/slices.h"
#include "io/formats/tiff/write/writing.h"

const Format format_tiff = {.name = "tiff", .reading = &tiff_reading, .writing = &tiff_writing};
const Format format_ome_tiff = {.name = "ome-tiff", .writing = &ome_tiff_writing};
const Format format_tiff_slices = {.name = "tiff", .writing = &tiff_slices_writing};
