// The selector for square and cubic windows. A *slab* is the part of a window that lies on one line
// of the cell. Neighbouring windows along LINE share all of their slabs but one, so a thread sorts
// each slab once for its whole run, and merges the shared ones once for every two voxels.
#pragma once

#include "kernels/cuda/median.cuh"

// Merges N lists, from number `first` on.
template <int N, typename List> DEVICE_INLINE auto lists_merge(const List *list, int first) {
    if constexpr (N == 1)
        return list[first];
    else
        return keys_merge(lists_merge<N - 1>(list, first), list[first + N - 1]);
}

// The window has SIDE voxels along each of two or three axes.
template <int SIDE, int WINDOW_AXES> struct Slabs {
    static constexpr int SLAB = WINDOW_AXES == 3 ? SIDE * SIDE : SIDE;
    static constexpr int AXIS = LINE, BLOCKS = SLAB == 3 ? 4 : SLAB == 7 ? 2 : SLAB == 25 ? 1 : 3;
    static constexpr bool PAIRS =
        SLAB < 25; // A second copy of that network would double the build.

    template <typename Read>
    DEVICE_INLINE auto slab_sort(const MedianCell &work, Read read, int line) {
        int across = WINDOW_AXES == 3 || work.size[LANE] > 1 ? 1 : work.step[LAYER];
        return keys_read_sorted<SLAB>([&](int i) {
            return read(line * work.step[LINE] + i / SIDE * work.step[LAYER] + i % SIDE * across);
        });
    }

    // Couple c is slabs 2c + 1 and 2c + 2. Voxels 2c and 2c + 1 share SHARED couples from c on.
    template <typename Read, typename Key>
    DEVICE_INLINE void select(const MedianCell &work, Read read, Key (&middle)[RUN]) {
        constexpr int SHARED = SIDE / 2, COUPLES = RUN / 2 + SHARED - 1;
        Keys<Key, SLAB> slab[RUN + SIDE - 1];
        Keys<Key, 2 * SLAB> couple[COUPLES];
        slab[0] = slab_sort(work, read, 0);
        slab[1] = slab_sort(work, read, 1);
#pragma unroll
        for (int last = 0; last < COUPLES; last++) {
            slab[2 * last + 2] = slab_sort(work, read, 2 * last + 2);
            couple[last] = keys_merge(slab[2 * last + 1], slab[2 * last + 2]);
            slab[2 * last + 3] = slab_sort(work, read, 2 * last + 3);
            int first = last - (SHARED - 1);
            if (first >= 0) {
                auto shared = lists_merge<SHARED>(couple, first);
                middle[2 * first] = keys_median(shared, slab[2 * first]);
                middle[2 * first + 1] = keys_median(shared, slab[2 * last + 3]);
            }
        }
    }
};
