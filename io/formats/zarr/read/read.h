// Reads Zarr of versions 2 and 3, and OME-Zarr. The table is what the general code calls.
#pragma once

#include "io/array/format_reading.h"

extern const FormatReading zarr_reading;
