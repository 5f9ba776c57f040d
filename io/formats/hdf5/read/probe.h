// What HDF5 says of one open dataset.
#pragma once

#include "io/codec/chain.h"
#include "io/formats/hdf5/util.h"

typedef struct {
    hid_t dataset, type, space, properties;
    int rank;
    hsize_t dims[H5S_MAX_RANK], most_dims[H5S_MAX_RANK];
} Probe;

// Fills in a probe that has only its dataset. Release it whether this succeeds or not.
bool probe_fill(Probe *probe);
void probe_release(Probe *probe);

// Returns the filter's name. Its id is negative on failure.
Text probe_filter(const Probe *probe, int index, Filter *filter);
