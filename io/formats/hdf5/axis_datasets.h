// Reads into the model of axes what an HDF5 file says through other datasets. Dimension scales,
// NeXus and Data Exchange name a 1D dataset of positions for an axis. Where those are evenly spaced
// lengths or times, they give its size and origin. axis_attributes.c calls this, on the main
// thread.
#pragma once

#include "core/axes.h"
#include "io/formats/hdf5/value.h"

// `group` holds the dataset under `name`. What makes no sense is left unknown, and only a lack of
// memory sets the error.
void axis_datasets_read(hid_t group, const char *name, hid_t dataset, const Shape *shape,
                        Axes *axes, Arena *arena, Error *error);
