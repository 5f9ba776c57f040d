// Writes through parallel HDF5 and MPI-IO. Every call but the first is collective, and fails on all
// ranks or on none.
#pragma once

#include "io/array/write/single.h"
#include "io/formats/hdf5/write/mpi_path.h"

// Starts zeroed.
typedef struct {
    const Array *array;
    MpiPath name;
    hid_t file, dataset, type, transfer;
    double synced_at;
    Error failure; // The first that the ranks agreed on.
} Collective;

// For rank 0. Creates NAME.partial, as hints on striping take effect only on a file that MPI-IO
// creates.
bool collective_create_empty(const WriterSpec *spec, const Array *array, Error *error);

// Close it after a failure too.
bool collective_open(Collective *collective, const WriterSpec *spec, const Array *array,
                     Error *error);

// `block` is dense, or NULL.
bool collective_write(Collective *collective, const View *block, Error *error);

// Whether any rank has gone `seconds` without collective_sync().
bool collective_sync_is_due(const Collective *collective, double seconds);

// Any rank may have written any other's bytes, so only after this may a rank journal its boxes.
bool collective_sync(Collective *collective, Error *error);

// After collective_sync(), since it allows only a short time. Accepts one that is not open.
bool collective_close(Collective *collective, Error *error);
