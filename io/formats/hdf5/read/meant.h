// What a dataset stores is not always what it means. Its integers may have the other sign, it may
// be padded, or it may stand in for something that has no values. probe.c applies this to each
// dataset that a job names, on the main thread, but not to the sources of a virtual dataset.
#pragma once

#include "io/array/read/catalog.h"

#include <hdf5.h>

// Call it once the source has its stored type and shape. It refuses a dataset with no true values.
bool meant_read(Catalog *catalog, hid_t dataset, Source *source, Error *error);

// Call it once the source has its layout, which goes by the stored shape.
void meant_remove_padding(Source *source);
