// Writes a folder with a TIFF file for each index of an array's first axis. The general writer
// makes the files and fills in their voxels or strips, and this gives it their names and outlines.
#pragma once

#include "io/array/format_writing.h"

extern const FormatWriting tiff_slices_writing;
