#include "io/array/format.h"
#include "io/formats/raw/read.h"

const Format format_raw = {.name = "raw", .reading = &raw_reading};
