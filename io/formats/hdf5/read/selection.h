// The two sides of a virtual mapping, as spans along each axis.
#pragma once

#include "io/array/read/mosaic.h"

// The length of a span that grows with its source.
#define ENDLESS INT64_MAX

typedef struct {
    Span span[AXES]; // Only the bounds, unless it is regular.
    bool regular;
    int endless_axis; // -1 if there is none.
} Selection;

// What `space` selects in an array of this shape.
bool selection_read(hid_t space, const Shape *shape, Selection *selection);

// Negative on overflow.
int64_t selection_voxels(const Selection *selection, hid_t space);

// A copy of `space`, cut to the bounds that the spans now have.
hid_t selection_copy(hid_t space, const Selection *selection, const Shape *shape);

// Whether the mapping is made of boxes of `from` that are worth reading as such.
bool selections_are_plain(const Selection *outer, const Selection *inner, const Source *from);

// Adds the pieces of such a mapping to the mosaic `source`.
bool selections_add_pieces(Source *source, const Selection *outer, const Selection *inner,
                           Source *from, Error *error);
