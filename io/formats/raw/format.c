#include "io/array/format.h"
#include "io/formats/raw/read.h"
#include "io/formats/raw/write.h"

const Format format_raw = {.name = "raw", .reading = &scratch_reading, .writing = &raw_writing};
const Format format_raw_input = {.name = "raw", .reading = &raw_reading};
