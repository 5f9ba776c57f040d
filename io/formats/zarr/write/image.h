// Writes OME-Zarr: a group that describes one image, with an array for each level of its pyramid.
// Zarr 3 holds version 0.5, and Zarr 2 version 0.4. All but that description is as for any Zarr.
#pragma once

#include "io/array/format_writing.h"

// The output's arrays are the levels, finest first. Their axes are named and ordered as OME-Zarr
// demands.
extern const FormatWriting ome_zarr_writing;
