// A region of voxels, kept as a growing list of boxes that do not overlap. A run that continues an
// output uses these to find what is left to do. These functions are for any thread.
#pragma once

#include "core/box.h"
#include "core/error.h"

// It starts zeroed.
typedef struct {
    Box *boxes;
    size_t count, capacity;
} BoxList;

// Adds what is left of `box` without the `holes`. That must overlap nothing in the list.
bool box_list_add_around(BoxList *list, const Box *box, const Box *holes, size_t hole_count,
                         Error *error);

void box_list_free(BoxList *list);

// Cuts what lies around a hole in a box into pieces, slow axes first so that runs stay long. The
// hole must lie within the box. For each axis it gives the piece after the hole and then the one
// before it, either of which may be empty.
void box_around(Box box, const Box *hole, Box pieces[2 * AXES]);
