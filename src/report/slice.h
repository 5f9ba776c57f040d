// Samples a plane of a dataset, at a cost that does not grow with the dataset.
#pragma once

#include "io/array/reader.h"

enum { SLICE_MOST_PIXELS = 512 };

// The plane through the centre along two axes. Pixels take the nearest voxel that is read.
typedef struct {
    int axis[2];   // Down, then across.
    int pixels[2]; // At most SLICE_MOST_PIXELS each.
    double *values;
} Slice;

bool slice_read(const Slice *slice, Reader *reader, const Workers *workers, Error *error);
