// A collective function for a team of one warp, called between phases. It replaces each thread's
// value by the least of that value and those after it.
#pragma once

#include "kernels/codec/team.h"

#ifdef __CUDACC__

TEAM_FUNCTION void warp_suffix_least(uint32_t *values) {
    uint32_t least = values[threadIdx.x];
    for (int distance = 1; distance < 32; distance *= 2)
        least = min(least, __shfl_down_sync(~0U, least, distance));
    values[threadIdx.x] = least;
    team_wait();
}

#else

TEAM_FUNCTION void warp_suffix_least(uint32_t *values) {
    for (int t = 30; t >= 0; t--)
        atomic_min(&values[t], values[t + 1]);
}

#endif
