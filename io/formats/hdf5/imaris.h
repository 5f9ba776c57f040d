// What an Imaris file says of an image's size. Its `Data` is padded to whole chunks, and the
// channel's group has the true lengths. The group /DataSetInfo/Image has the image's extent in
// space. All numbers are text, in arrays of single characters. This is for the main thread.
#pragma once

#include "io/formats/hdf5/util.h"

#define IMARIS_IMAGE_GROUP "/DataSetInfo/Image"

// Imaris counts its axes from x, and calls them X, Y and Z, or 0, 1 and 2. This gives the axis
// (0 to 5) that an attribute's name ends in.
int imaris_axis(const char *name);

// The number in such an attribute, or NaN. Here and below, only lack of memory sets the error.
double imaris_number(hid_t object, const char *name, Error *error);

// Whether this is the `Data` of a channel. If so, its `shape` loses the padding, and its `axes` get
// their names, and the sizes and origins that the file gives.
bool imaris_describe(hid_t dataset, Shape *shape, Axes *axes, Error *error);
