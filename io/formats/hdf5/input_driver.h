// The HDF5 file driver that inputs are opened with. It only reads, and takes no locks.
//
// It exists to learn where chunks lie, so that workers can fetch them. HDF5's own calls for that
// walk the whole index for each chunk, and some versions answer wrongly behind a user block or
// with an unlimited axis. Here the address is the one that HDF5 itself was about to read.
//
// It also remembers a failed read, which HDF5 and its callers would take for an absent object, a
// corrupt file or fill.
#pragma once

#include "core/error.h"

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

enum { NO_ADDRESS = -1 };

// File access properties that select the driver. Do not close them. Invalid on failure.
hid_t input_driver_access(void);

// Ends any work that read through HDF5. Returns `ok` unless a read has failed since the last call:
// then that is the error, in place of whatever the work made of it.
bool input_driver_check(bool ok, Error *error);

// While this is on, a failed read of raw data gives HDF5 zeros, and only the check tells of it.
void input_driver_hide_failures(bool on);

// As H5Dread_chunk(), but `buffer` is left untouched and `*address` says where in the file its
// `bytes` are. If that is NO_ADDRESS, HDF5 came by them some other way and has filled the buffer.
bool input_driver_find_chunk(hid_t dataset, const hsize_t *corner, void *buffer, int64_t bytes,
                             uint32_t *skipped, int64_t *address);
