// How an array is cut into the pages of a TIFF. The steps and the writer share this.
#pragma once

#include "core/axes.h"

#include <string.h>

// A page is the last two axes, or the last three if the very last holds each pixel's samples.
typedef struct {
    int y_axis; // The x axis follows it, and then any samples.
    int64_t height, width, samples;
} PageShape;

// Whether ImageJ has a type for pixels of so many samples.
static inline bool tiff_imagej_holds(DType type, int64_t samples) {
    return samples == 1 ? type == DTYPE_U8 || type == DTYPE_U16 || type == DTYPE_F32
                        : type == DTYPE_U8 && samples == 3;
}

// `rank` is the number of axes that one file holds.
static inline PageShape tiff_page_shape(const Shape *shape, const Axes *axes, int rank) {
    int64_t last = shape->length[LAST_AXIS];
    bool has_samples =
        rank > 2 && strcmp(axes->axis[LAST_AXIS].name, "s") == 0 && last > 1 && last <= 255;
    int y = LAST_AXIS - 1 - has_samples;
    return (PageShape){y, shape->length[y], shape->length[y + 1], has_samples ? last : 1};
}
