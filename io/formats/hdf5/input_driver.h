// The HDF5 file driver that inputs are opened with. It only reads, and takes no locks. Like all of
// HDF5, it is for the main thread.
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

// Between these two calls, a read of `bytes` into `buffer` is not made. The second returns where in
// the file it would have begun. If that is NO_ADDRESS, HDF5 asked for no such read.
void input_driver_intercept(void *buffer, int64_t bytes);
int64_t input_driver_end_intercept(void);
