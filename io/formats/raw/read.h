// Reads the raw format: bare voxels in C order, as in a scratch file. Such a file says nothing of
// itself, so whoever opens it gives the shape and the type. It is for the main thread.
#pragma once

#include "io/array/format_reading.h"

extern const FormatReading raw_reading;
