// Finds the raw files in which a dataset with external storage keeps its values. Probing calls this
// on the main thread.
#pragma once

#include "io/array/read/catalog.h"
#include "io/formats/hdf5/read/description.h"

// Sets the source's segments from the `count` entries of its list of external files. Refuses a file
// that is missing or too short, where HDF5 would read zeros.
bool external_find_segments(Catalog *catalog, const Description *about, Source *source, int count,
                            Error *error);
