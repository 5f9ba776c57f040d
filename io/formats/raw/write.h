// Writes the raw format, whose file holds nothing but one contiguous array's voxels.
#pragma once

#include "io/array/format_writing.h"

extern const FormatWriting raw_writing;
