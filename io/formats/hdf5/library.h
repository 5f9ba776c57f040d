// Prepares the HDF5 library. The registry calls this on the main thread, before any other HDF5
// call.
#pragma once

#include "core/error.h"

// Silences HDF5's error stacks, and makes the built-in filters and the system's plugins known.
bool hdf5_start(Error *error);

// What HDF5 calls after an error, in terms that need none of its headers.
typedef struct {
    void (*function)(void);
    void *data;
} Hdf5Handler;

// The same in a program that may use HDF5 itself. Its filters stay, and HDF5 is silent only until
// the handler is given back, which must be done after a failure too.
bool hdf5_borrow(Hdf5Handler *handler, Error *error);
void hdf5_give_back(const Hdf5Handler *handler);
