// Recognises the parts of netCDF-4 in an HDF5 file. Each dimension is a dimension scale. If the
// dimension has coordinates the scale holds them, and otherwise it is an empty "placeholder". The
// code that reads axes and that carries metadata calls this, on the main thread.
#pragma once

#include "io/formats/hdf5/value.h"

// A dimension's number, and a variable's list of the numbers of its dimensions.
#define NETCDF_NUMBER "_Netcdf4Dimid"
#define NETCDF_NUMBERS "_Netcdf4Coordinates"
// What the NAME attribute of a placeholder begins with.
#define NETCDF_PLACEHOLDER "This is a netCDF dimension but not a netCDF variable."

// All of these accept an invalid identifier.
bool dataset_is_scale(hid_t dataset);
bool netcdf_is_placeholder(hid_t dataset);
// Whether it is a scale that netCDF wrote, and not just one that it would read.
bool netcdf_is_numbered_dimension(hid_t dataset);
bool netcdf_is_unlimited(hid_t dataset);

// Opens the dimension of this number, from the group at `group` in the file of `location` or from
// one above it. Returns H5I_INVALID_HID if there is none.
hid_t netcdf_dimension_open(hid_t location, const char *group, double number);
