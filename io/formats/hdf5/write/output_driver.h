// An HDF5 file driver over a descriptor, for the one rank that creates an output or indexes its
// chunks, on the main thread. It does two things that HDF5's own drivers do not.
//
// It decides where raw data goes. That lets it align a dataset behind a user block of any size, and
// lets H5Dwrite_chunk() *adopt* a chunk: index one that is already in the file, without a copy.
//
// It also hides a failed write from HDF5 and reports it when the file is closed, because HDF5 does
// not survive a close that fails.
#pragma once

#include "core/error.h"

#include <hdf5.h>
#include <stdint.h>

// The caller sets the first two, and may set the next three.
typedef struct {
    int descriptor;
    const char *path;
    int64_t alignment; // Of raw data, or 0 for none.
    // These bytes hold chunks. HDF5 gets new space only after them, and cannot overwrite them.
    int64_t kept_start, kept_end;

    // While a chunk is being adopted, HDF5 is given `placeholder` as if it held the chunk's bytes.
    void *placeholder;
    int64_t chunk_offset, chunk_bytes;
    bool refused_write; // HDF5 has tried to write over the kept bytes.
    Error io_failure;   // The first failure of a system call, as opposed to one of HDF5's own.
} OutputDriver;

// `driver` must outlive the file. Both give H5I_INVALID_HID on failure.
hid_t output_driver_create(OutputDriver *driver, int64_t user_block_bytes, Error *error);
hid_t output_driver_open(OutputDriver *driver, Error *error);

// Always false. Says why the last HDF5 call on the file failed.
bool output_driver_fail(const OutputDriver *driver, Error *error);

// Accepts an invalid file. It keeps an earlier error, and returns false if `ok` is.
bool output_driver_close(OutputDriver *driver, hid_t file, bool ok, Error *error);

// Adds to a dataset's index the chunk at `corner`, whose bytes lie at `offset` in the file. `spare`
// has room for them. This relies on HDF5 asking for the chunk's space and then writing the caller's
// own buffer at once, which it does not promise. It fails if HDF5 does otherwise.
bool output_driver_adopt_chunk(OutputDriver *driver, hid_t dataset, const hsize_t *corner,
                               int64_t offset, int64_t bytes, void *spare, Error *error);
