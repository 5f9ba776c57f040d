// The formats that volproc has. Code outside io/formats reaches a format only through this file.
#pragma once

#include "io/array/format.h"

extern const Format format_hdf5;

// Bare voxels in C order. Scratch files have this format.
extern const Format format_raw;
