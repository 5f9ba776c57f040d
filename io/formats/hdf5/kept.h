// Lets an identifier be kept from call to call in a program that may close HDF5 in between, as
// H5close() and MPI_Finalize() do. HDF5 would give the same number to something else afterwards. It
// is for the main thread.
#pragma once

#include <hdf5.h>

// Stores `id` in a static variable, which becomes invalid again when HDF5 is closed. The variable
// is left alone after a failure, or if `id` is invalid.
void hdf5_keep(hid_t *variable, hid_t id);
