#include "io/array/format.h"

const Format format_hdf5 = {.name = "hdf5"};
