// Writes through parallel HDF5 and MPI-IO. Every call but the first is collective, and fails on all
// ranks or on none.
#pragma once

#include "io/write/array.h"
#include "io/writer.h"

// Starts zeroed.
typedef struct {
    const Array *array;
    hid_t file, dataset, type, transfer;
} Collective;

// For one rank. Hints on striping take effect only on a file that MPI-IO creates.
bool collective_create_empty(const WriterSpec *spec, const char *path, Error *error);

// Close it after a failure too.
bool collective_open(Collective *collective, const WriterSpec *spec, const Array *array,
                     Error *error);

// `block` is dense, or NULL.
bool collective_write(Collective *collective, const View *block, Error *error);

// Syncs the file. Accepts one that is not open.
bool collective_close(Collective *collective, Error *error);
