// Writes the attribute volproc_ranges (core/used_range.h). Percentiles are found only after the
// file is created. So the attribute is made then, and overwritten in place at the end, which moves
// nothing in a file that holds the run's work. This is for rank 0's main thread.
#pragma once

#include "io/array/format_writing.h"

#include <hdf5.h>

// Creates or overwrites it, if the array has any ranges.
bool ranges_write(hid_t dataset, const ArraySpec *array, Error *error);

// Collective. As `summarise` in FormatWriting, for all arrays of the file.
bool hdf5_record_ranges(const ArrayFile *file, Error *error);
