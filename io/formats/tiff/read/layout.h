// Lays out the axes of a TIFF's array: first those that count pages, and then those of a page.
// These are pure functions, for any thread.
#pragma once

#include "core/axes.h"
#include "io/formats/tiff/read/page.h"

typedef struct {
    Shape shape;
    Axes axes;
    // The array's axis for each of a page's. It may be -1 where the page's length is 1.
    int of_page[PAGE_AXES];
} TiffLayout;

// The axes that count pages, with the slowest first. It starts zeroed, and may get three.
typedef struct {
    int count;
    int64_t length[AXES];
    Axis axis[AXES];
} OuterAxes;

// Like tifffile, it leaves out an axis of length 1.
void outer_axes_add(OuterAxes *outer, int64_t length, Axis axis);

TiffLayout layout_of_pages(OuterAxes outer, const TiffPage *page);

// Finds the page's axes among the last of a layout's shape, which may have more or fewer of length
// 1, and calls them y, x and s unless they have names. It is false if they are not there.
bool layout_place_page(TiffLayout *layout, const TiffPage *page);

// Each gives NULL if the array has no such axis.
Axis *layout_page_axis(TiffLayout *layout, int page_axis);
Axis *layout_named_axis(TiffLayout *layout, const char *name);
