// What HDF5 says of one open dataset: its type, its shape and how it was created. Probing and
// listing both start from this, on the main thread.
#pragma once

#include "io/formats/hdf5/filters.h"
#include "io/formats/hdf5/util.h"

typedef struct {
    hid_t dataset, type, space, properties;
    int rank;
    hsize_t dims[H5S_MAX_RANK];
} Description;

// Fills in a description that has only its dataset. Release it whether this succeeds or not.
bool description_fill(Description *about);

// Closes the dataset too.
void description_release(Description *about);

// Reads one filter of the pipeline, and returns its name. The filter's id is negative on failure.
Text description_filter(const Description *about, int index, Hdf5Filter *filter);
