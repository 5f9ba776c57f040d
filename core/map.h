// Index maps. Any chain of flips, quarter turns, transposes, crops and broadcasts is one change of
// indices, which moves no voxel. The steps compose maps, the planner asks them which box is needed,
// and a kernel gets them as the strides of its views.
#pragma once

#include "core/view.h"

BEGIN_C_LINKAGE

// Takes an outer index, nearer the output, to an inner one, nearer the input:
//     inner[a] = offset[a] + step[a] * outer[axis[a]]
// A step of zero fixes the inner index. Axes whose steps are not zero never share an outer axis.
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

// The extent of map_box() for a box of extent `outer`.
void map_extent(const Map *map, const int64_t outer[AXES], int64_t inner[AXES]);

// Shows the voxels of `inner` under their outer indices. `inner` must hold map_box(map, outer).
View map_view(const Map *map, const View *inner, const Box *outer);

// Shows the voxels of `outer` under their inner indices. The map must neither skip nor repeat a
// voxel of that view's box.
View map_view_inward(const Map *map, const View *outer);

END_C_LINKAGE
