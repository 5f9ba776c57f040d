// HDF5's half of the writing seam (io/array/format_writing.h), for format.c to list.
#pragma once

#include "io/array/format_writing.h"

extern const FormatWriting hdf5_writing;
