// Opens HDF5 files for reading, which needs neither locks nor a writable folder. It is for the main
// thread.
#pragma once

#include "core/error.h"

#include <hdf5.h>
#include <sys/stat.h>

// Refuses, with H5I_INVALID_HID, what it cannot open.
hid_t hdf5_open_to_read(const char *path, Error *error);

// The same, and also gives the file's status from before any of it was read. A later change, which
// HDF5's cache would hide, therefore shows as a difference from that status.
hid_t hdf5_open_with_status(const char *path, struct stat *status, Error *error);

// While this is on, the file that was opened last stays open, and is handed out again unless it has
// changed. A join turns it on for each member, which it first searches and then probes.
void hdf5_reuse_openings(bool is_wanted);

// While openings are reused, one dataset of the file that was opened last may stay open with it.
// The caller still closes its own identifier.
void hdf5_offer_dataset(hid_t dataset, const char *name);

// The dataset that was offered under this name, for the caller to close, or else H5I_INVALID_HID.
// Open its file first, which drops the offer if the file has changed.
hid_t hdf5_take_dataset(const char *name);
