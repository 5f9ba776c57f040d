// A subset is what is kept of an array when some indices are picked along each of its axes, as by
// NumPy's ix_(). These functions carry one through a map, for narrow.h. An index counts within the
// whole array, and a place counts among the indices that are kept.
#pragma once

#include "src/steps/graph.h"

typedef struct {
    Picks along[AXES];
} Subset;

Subset subset_whole(const Shape *shape);

bool subset_is_box(const Subset *subset);

Shape subset_shape(const Subset *subset, int rank);

bool subset_is_whole(const Subset *subset, const Shape *shape);

// Finds the inner subset that an outer subset needs, and makes the map lead from the places of the
// one to the places of the other. All that is then left of the map is its flips and its order of
// axes.
bool map_narrow(Map *map, const Subset *outer, Arena *arena, Subset *inner, Error *error);

// Widens evenly spaced picks to all indices from `first` up to `end`, and lets the map that leads
// to them do the skipping instead.
void picks_widen(Picks *picks, int64_t first, int64_t end, Map *map, int axis);

// One past the index in the last place.
int64_t picks_end(const Picks *picks);

// Widens a subset to all of the node that a link leads to, and lets the link do the skipping. The
// picks must be evenly spaced, which take_pack() ensures for a node that stays whole.
void link_keep_whole(Link *link, Subset *subset, const Shape *shape);
