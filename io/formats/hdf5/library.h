#pragma once

#include "core/error.h"

// Prepares HDF5, once, before any other call into io/: error stacks are silenced, and the filters
// built in and the system's plugins are made known. Call it before MPI_Init, or MPI_Finalize would
// shut HDF5 down.
bool io_start(Error *error);

// False if the user has turned locks off with HDF5_USE_FILE_LOCKING.
bool io_heeds_locks(void);
