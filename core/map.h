// Any chain of flips, turns, transposes, crops and broadcasts, as one change of indices.
#pragma once

#include "core/view.h"

BEGIN_C_LINKAGE

// Takes an outer index, nearer the output, to an inner one, nearer the input:
//     inner[a] = offset[a] + step[a] * outer[axis[a]]
// A step of zero fixes the inner index. No two axes with other steps share an outer axis.
typedef struct {
    int axis[AXES];
    int64_t offset[AXES];
    int64_t step[AXES];
} Map;

Map map_identity(void);

// The map that applies `outer`, then `inner`.
Map map_compose(const Map *inner, const Map *outer);

// The smallest inner box that holds the image of an outer box.
Box map_box(const Map *map, const Box *outer);

// The voxels of `inner`, which holds map_box(map, outer), under their outer indices.
View map_view(const Map *map, const View *inner, const Box *outer);

// The reverse, for a map that skips and repeats no voxel of the outer view's box.
View map_view_inward(const Map *map, const View *outer);

END_C_LINKAGE
