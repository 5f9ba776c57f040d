// Keeps an output readable by netCDF, and so by xarray. scales.c calls this.
//
// To netCDF, a dataset with a scale on every axis is a variable, and those scales are its
// dimensions. It cannot open a variable that lacks some of them. If all are missing it guesses them
// by length, which may swap two. So an axis whose coordinates are lost gets a placeholder.
#pragma once

#include "io/formats/hdf5/metadata/attribute.h"

// Gives an axis of `owner` a dimension without coordinates. `scale` is the dimension that the axis
// had, and `path` the place for it. For a new axis they are H5I_INVALID_HID and NULL. `output_axis`
// is the result's axis that this one runs along, or -1 if it is as it was in the input.
ObjectPair *netcdf_place_placeholder(const Attribute *owner, int dimension, int output_axis,
                                     hid_t scale, const char *path);
// Writes a placeholder's attributes, in place of those of its source.
void netcdf_mark_placeholder(const Attribute *owner);

// The dimension for an axis of `owner` that has not followed the steps: `scale` as it is in the
// input. If the output lacks that, it is copied to `path`, or beside it. It may return NULL.
ObjectPair *netcdf_place_unchanged(const Attribute *owner, hid_t scale, const char *path);

// These two number the dimensions afresh, since a classic file must count from 0 without gaps. The
// first writes a dimension's own number, and the second a variable's list of them.
void netcdf_write_number(const Attribute *owner);
void netcdf_write_numbers(const Attribute *owner, ObjectPair *const *dimensions, int rank);
