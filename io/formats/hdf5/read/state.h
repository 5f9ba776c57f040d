// What the HDF5 format keeps for each source, above all its open dataset. The dataset is closed
// whenever the cache of open files closes the source's file, and is opened again on demand. It is
// for the main thread.
#pragma once

#include "io/array/read/catalog.h"
#include "io/formats/hdf5/util.h"

// A mapping of a virtual dataset that is no box. The voxels that `inner` selects in a source go, in
// order, to where `outer` selects in the virtual dataset.
typedef struct IrregularMapping {
    hid_t outer, inner;
    const struct IrregularMapping *older;
} IrregularMapping;

typedef struct {
    hid_t dataset;               // Invalid while it is closed.
    bool has_raw_edges;          // Filters skip the chunks that overhang the dataset.
    const char *external_folder; // Where external storage with relative names was found.
    const IrregularMapping *newest_mapping;
} Hdf5State;

static inline Hdf5State *state_of(const Source *source) {
    return source->format_state;
}

// Gives the source an empty state.
bool state_create(Catalog *catalog, Source *source, Error *error);
void state_release(Source *source);

// The source's dataset, which is valid until another source's file is opened. Do not close it.
hid_t state_open_dataset(Source *source, Error *error);

// Takes over the dataset that was opened for probing, to save opening it again. It does so after a
// failure too.
bool state_keep_dataset(Source *source, hid_t dataset, Error *error);

// Always false. Call it straight after HDF5 has failed to describe the source, to refuse it.
bool state_refuse(const Source *source, Error *error);

// Always false. Call it straight after HDF5 has failed to read voxels, since it asks HDF5 why.
bool state_fail_read(const Source *source, Error *error);
