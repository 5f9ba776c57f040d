// Describes a Zarr array as a grid of files (io/array/read/file_grid.h), which the general code
// then reads. It is for the main thread, and opens nothing but metadata.
#pragma once

#include "io/array/read/catalog.h"

bool zarr_probe(Catalog *catalog, Source *source, Error *error);
