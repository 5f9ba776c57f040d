// An HDF5 file driver over a descriptor, for the one rank that creates an output or indexes it.
// It decides where raw data goes, which lets a dataset be aligned behind any user block and lets
// H5Dwrite_chunk() index a chunk that is already in the file. It also keeps a failed write to
// itself until the file is closed, because HDF5 does not survive a close that fails.
#pragma once

#include "core/error.h"

#include <hdf5.h>
#include <stdint.h>

typedef struct {
    int file;
    const char *path;
    int64_t reserved;  // HDF5 gets no new space below this.
    int64_t alignment; // Of raw data. 0: none.
    // While `stand_in` is set, it is written in place of these bytes of the file.
    void *stand_in;
    int64_t chunk_offset, chunk_bytes;
    Error failure;
} Driver;

// `driver` must outlive the file. Both give H5I_INVALID_HID on failure.
hid_t driver_create(Driver *driver, int64_t user_block_bytes, Error *error);
hid_t driver_open(Driver *driver, Error *error);

// Always false. Says why the last HDF5 call on the file failed.
bool driver_fail(const Driver *driver, Error *error);

// Accepts an invalid file. It keeps an earlier error, and returns false after one.
bool driver_close(Driver *driver, hid_t file, bool ok, Error *error);

// Adds to a dataset's index a chunk that lies in the file. `spare` has room for it.
bool driver_adopt_chunk(Driver *driver, hid_t dataset, const hsize_t *corner, int64_t offset,
                        int64_t bytes, void *spare, Error *error);
