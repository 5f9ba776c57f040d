#include "io/array/format.h"
#include "io/formats/hdf5/read/read.h"
#include "io/formats/hdf5/write/writing.h"

const Format format_hdf5 = {.name = "hdf5", .reading = &hdf5_reading, .writing = &hdf5_writing};
