// Opens a dataset by its name, through soft and external links, and explains a name that leads
// nowhere. It is for the main thread.
#pragma once

#include "io/array/read/catalog.h"
#include "io/formats/hdf5/util.h"

// Refuses with H5I_INVALID_HID. Files that are passed through go into `catalog`, which may be NULL.
hid_t dataset_open(Catalog *catalog, const char *path, const char *dataset, Error *error);

// False only if the file opens and has no such link.
bool dataset_may_exist(const char *path, const char *dataset);
