// Each mapping of a virtual dataset has two selections: an outer one in the virtual dataset, and an
// inner one in a source. This describes them as ranges along each axis, and turns those that allow
// it into pieces of a composite. It is called on the main thread while a virtual dataset is probed.
#pragma once

#include "io/array/read/composite.h"
#include "io/formats/hdf5/util.h"

// The length of a range that grows with its source.
#define ENDLESS INT64_MAX

typedef struct {
    IndexRange range[AXES]; // These only bound it, unless it is regular.
    bool regular;           // It selects exactly its ranges.
    int endless_axis;       // -1 if there is none.
} SpaceSelection;

// What `space` selects in an array of this shape.
bool selection_read(hid_t space, const Shape *shape, SpaceSelection *selection);

// How many voxels it selects, or a negative number on overflow.
int64_t selection_voxels(const SpaceSelection *selection, hid_t space);

// A copy of `space`, cut to the bounds that the ranges now have.
hid_t selection_copy(hid_t space, const SpaceSelection *selection, const Shape *shape);

// Whether the mapping is made of boxes of `from` that are worth reading as such.
bool selections_are_plain(const SpaceSelection *outer, const SpaceSelection *inner,
                          const Source *from);

// Adds the pieces of such a mapping to the composite `source`.
bool selections_add_pieces(Source *source, const SpaceSelection *outer, const SpaceSelection *inner,
                           Source *from, Error *error);
