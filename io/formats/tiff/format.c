#include "io/array/format.h"
#include "io/formats/tiff/read/read.h"

const Format format_tiff = {.name = "tiff", .reading = &tiff_reading};
