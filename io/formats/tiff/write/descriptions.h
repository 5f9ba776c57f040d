// The three texts in which a TIFF's first page can say what its pages make up: ImageJ's, OME-XML,
// and tifffile's JSON. outline.c chooses one. Each function prints to a stream, whose errors the
// caller checks, and any thread may call it.
#pragma once

#include "core/dtype.h"
#include "core/tiff_page.h"

#include <stdio.h>

// What one file holds. In a slice, `axes` also has the axis along which the slices are stacked.
typedef struct {
    Shape shape;
    DType type;
    Axes axes;
    PageShape page;
    bool is_slice;
    const char *name; // For OME-XML.
} DescribedImage;

static inline int64_t image_page_count(const DescribedImage *image) {
    const PageShape *page = &image->page;
    return extent_voxels(image->shape.length) / (page->height * page->width * page->samples);
}

// The length of the axis that has this name, or 1.
static inline int64_t image_length(const DescribedImage *image, const char *name) {
    int axis = axes_find(&image->axes, name);
    return axis < 0 ? 1 : image->shape.length[axis];
}

// The axis that has this name, or one of which nothing is known.
static inline Axis image_axis(const DescribedImage *image, const char *name) {
    int axis = axes_find(&image->axes, name);
    return axis < 0 ? (Axis){0} : image->axes.axis[axis];
}

// Whether ImageJ has the type, and the pages are y and x, behind any of t, z and c in that order.
bool imagej_can_describe(const DescribedImage *image);

// The unit in which ImageJ's description gives lengths, and in which it takes the resolution tags.
Unit imagej_length_unit(const DescribedImage *image);

void imagej_describe(const DescribedImage *image, FILE *out);

// The pages must be y and x, behind any of t, z and c in any order.
void ome_describe(const DescribedImage *image, FILE *out);

// False if memory ran out.
bool shape_describe(const DescribedImage *image, FILE *out);
