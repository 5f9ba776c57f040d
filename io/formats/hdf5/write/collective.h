// Writes an array through parallel HDF5 and MPI-IO, with all ranks together. The writer calls it on
// the main thread, through the table that io/array/format_writing.h describes.
//
// Much of it guards against one weakness: when a write fails on one rank, MPI-IO may say nothing,
// and HDF5 may leave the other ranks waiting for ever.
#pragma once

#include "io/array/format_writing.h"

extern const CollectiveWriting hdf5_collective;
