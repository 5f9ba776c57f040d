// Picks are the indices of one axis that are kept when a node is cut down to what a job needs, in
// the order in which they are kept. An index counts along the whole axis, and a place counts among
// the picks. Narrowing chooses them. The planner and the slots use them to find such a node's
// voxels in its dataset. These functions are pure, and for any thread.
#pragma once

#include "core/view.h"

// The kept indices come in cells, each of `width` consecutive indices. A cell from a list may
// overhang the axis. No output depends on the voxels there, so they may hold anything.
typedef struct {
    int64_t cells, width;
    const int64_t *starts; // Of each cell. If this is NULL, the width is 1 and
    int64_t first, step;   // cell k is the index first + k * step, with a positive step.
} Picks;

static inline Picks picks_range(int64_t first, int64_t count) {
    return (Picks){.cells = count, .width = 1, .first = first, .step = 1};
}

static inline bool picks_are_range(const Picks *picks) {
    return !picks->starts && picks->step == 1;
}

static inline int64_t picks_count(const Picks *picks) {
    return picks->cells * picks->width;
}

// The index that is kept in this place.
static inline int64_t picks_index(const Picks *picks, int64_t place) {
    return picks->starts ? picks->starts[place / picks->width] + place % picks->width
                         : picks->first + place * picks->step;
}

// How many neighbouring places share one chunk, along an axis whose chunks have this length.
int64_t picks_per_chunk(const Picks *picks, int64_t chunk);

// A run is a box of places whose indices form a box too, so that one read fills it. These two step
// through the longest runs of a box that is not empty. The second returns false after the last.
Box picks_first_run(const Picks picks[AXES], const Box *box);
bool picks_next_run(const Picks picks[AXES], const Box *box, Box *run);

// A run of a view of places, under its indices in an array of this shape, and without any overhang.
View picks_run_view(const Picks picks[AXES], const Shape *shape, const View *places,
                    const Box *run);

// An upper bound on the number of runs in a box, which takes no time to find.
double picks_most_runs(const Picks picks[AXES], const Box *box);
