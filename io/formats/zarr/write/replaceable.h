// Decides whether --overwrite may replace a folder with a Zarr output. Rank 0 calls it on the main
// thread.
//
// The folder must be one array, or one OME-Zarr image with its levels, and hold only their metadata
// and chunks. Anything else in it, such as notes, links or labels that were added to the image, is
// no part of an older output, and would be lost with it.
#pragma once

#include "io/array/output_spec.h"

bool zarr_check_replaceable(const OutputSpec *spec, Error *error);
