#include "io/array/format.h"
#include "io/formats/hdf5/write/writing.h"

const Format format_hdf5 = {.name = "hdf5", .writing = &hdf5_writing};
