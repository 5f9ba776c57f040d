// Turns a virtual dataset's mappings into a composite. HDF5 itself would read them on one thread,
// and would give fill values, with success, for any source that it could not open. Probing calls
// this on the main thread.
#pragma once

#include "io/array/read/catalog.h"
#include "io/formats/hdf5/util.h"

// Probes a source of a virtual dataset, which may be virtual in turn. See probe_source().
typedef bool (*SourceProber)(Catalog *catalog, Source *source, const Source *parent, int depth,
                             Error *error);

// Makes a composite of the virtual dataset with these creation properties, and probes its sources.
bool virtual_open(Catalog *catalog, Source *source, hid_t properties, int depth, SourceProber probe,
                  Error *error);
