// Keeps the model of axes (core/axes.h) in a dataset's attributes. Names are dimension labels and
// voxel sizes are element_size_um, which other programs read. Attributes named volproc_axis_* hold
// what those cannot: kinds, origins, units, and the sizes of other axes. The HDF5 reader and writer
// call this, on the main thread.
#pragma once

#include "core/axes.h"
#include "io/formats/hdf5/value.h"

// It also reads what axis_datasets.h finds. Attributes that make no sense leave their part unknown.
// It fails only when memory runs out.
bool axis_attributes_read(hid_t dataset, const Shape *shape, Axes *axes, Error *error);

// Whether axis_attributes_write() has described this dataset.
bool axis_attributes_exist(hid_t dataset);

// Writes nothing if nothing is known. False where HDF5 fails, with its cause.
bool axis_attributes_write(hid_t dataset, int rank, const Axes *axes, Text *cause);

// element_size_um lists micrometres along the last axes, passing over time and channels. These two
// turn such a list into the model and back. A list may go on beyond the first axis, as when it
// gives the thickness of an image. An empty list means that the sizes cannot be given in this way.
void element_sizes_apply(const double *sizes, int count, Axes *axes);
int element_sizes_list(const Axes *axes, int rank, double sizes[AXES]);
