// Decides how an HDF5 dataset will be read, and refuses one that could not be read in full. It runs
// on the main thread, once for each source.
#pragma once

#include "io/array/read/catalog.h"

// As `probe` in io/array/format_reading.h. `parent` is the virtual dataset that this is a source
// of, or NULL, and `depth` counts the virtual datasets above it.
bool probe_source(Catalog *catalog, Source *source, const Source *parent, int depth, Error *error);
