// Works out the series that a TIFF file holds. The description says how pages form the array, in
// tifffile's, OME's or ImageJ's way, and they are tried in that order, as tifffile does. A file
// with none of these is a plain stack of its pages. Only the one file is read, on any thread.
#pragma once

#include "io/formats/tiff/read/series.h"

// Free the series whether this succeeds or not.
bool series_read(TiffSeries *series, Error *error);

// The same, but it opens the file for the time of the call, and sets `input` itself.
bool series_read_file(TiffSeries *series, const InputFile *file, Error *error);
