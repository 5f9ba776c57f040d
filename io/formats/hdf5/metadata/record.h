// What an HDF5 output says of itself, whatever the format of its input: the job and the release
// that made it, its axes, and whether it is bool. The HDF5 writer calls this on one rank's main
// thread, before any metadata of an HDF5 input is carried over.
#pragma once

#include "io/array/output_spec.h"

#include <hdf5.h>

// Whether there is an HDF5 input, whose attributes and other objects can be carried over.
bool record_input_is_hdf5(const MetadataSpec *spec);

// The enum that h5py reads as bool, for the caller to close.
hid_t record_bool_type(void);

bool record_write(hid_t dataset, const ArraySpec *array, bool with_axes, Error *error);
