// Prepares the HDF5 library. The registry calls this on the main thread, before any other HDF5
// call.
#pragma once

#include "core/error.h"

// Silences HDF5's error stacks, and makes the built-in filters and the system's plugins known.
bool hdf5_start(Error *error);
