// A grain is a length along each axis such that boxes whose sides are multiples of it tend to cut
// no chunk of an input. The planner carries the grain from a dataset's chunks through each stage,
// and prefers blocks that fit it. These functions are pure, and for any thread.
#pragma once

#include "core/map.h"

#include <stdlib.h>

// How many steps of `step` lead from one multiple of `grain` to another.
static inline int64_t grain_in_steps(int64_t grain, int64_t step) {
    int64_t divisor = grain;
    for (int64_t rest = llabs(step); rest != 0;) {
        int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return grain / divisor;
}

// Raises `outer` to the grain that `inner` has when it is seen through the map.
static inline void grain_raise(const Map *map, const int64_t inner[AXES], int64_t outer[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        outer[map->axis[axis]] =
            max_i64(outer[map->axis[axis]], grain_in_steps(inner[axis], map->step[axis]));
}
