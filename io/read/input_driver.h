// The HDF5 file driver that inputs are opened with. It only reads, and takes no locks.
//
// It exists to learn where chunks lie, so that workers can fetch them. HDF5's own calls for that
// walk the whole index for each chunk, and some versions answer wrongly behind a user block or
// with an unlimited axis. Here the address is the one that HDF5 itself was about to read.
#pragma once

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

enum { NO_ADDRESS = -1 };

// File access properties that select the driver. Do not close them. Invalid on failure.
hid_t input_driver_access(void);

// As H5Dread_chunk(), but `buffer` is left untouched and `*address` says where in the file its
// `bytes` are. If that is NO_ADDRESS, HDF5 came by them some other way and has filled the buffer.
bool input_driver_find_chunk(hid_t dataset, const hsize_t *corner, void *buffer, int64_t bytes,
                             uint32_t *skipped, int64_t *address);
