// Samples a plane of a dataset for a preview, at a cost that does not grow with the dataset.
// preview.c calls it on the main thread, and the workers read.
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
