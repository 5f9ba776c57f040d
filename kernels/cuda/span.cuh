// Finds the medians of a run of windows that lie along one axis, in a GPU thread's registers. All
// of them share a *core*, and each has only RUN - 1 keys outside it. So the thread sorts the core
// once, and keeps the RUN keys in its middle as candidates. It then halves the run again and again.
// Each half merges in the further keys that its own windows share, which rules out half of the
// candidates.
#pragma once

#include "kernels/cuda/median_cell.h"
#include "kernels/cuda/networks.cuh"

// The most keys of a core. Wide keys take twice the registers.
template <typename Key> constexpr int LONGEST_CORE = sizeof(Key) == 8 ? 32 : 56;

// Sorts `count` keys from place `first` on, in a network for N. The least and the greatest key pad
// them, so that the one of this rank comes to index AT whatever their number.
template <int N, int AT, typename Read>
DEVICE_INLINE auto padded_sort(Read read, int first, int count, int rank) {
    using Key = decltype(read(0));
    return keys_read_sorted<N>([&](int slot) {
        int i = slot - (AT - rank);
        return i < 0 ? (Key)0 : i < count ? read(first + i) : (Key) ~(BitsOf<Key>)0;
    });
}

template <int CORE, typename Read> DEVICE_INLINE auto core_candidates(Read read, int size) {
    constexpr int FIRST = (CORE - RUN) / 2;
    return keys_slice<RUN, FIRST>(
        padded_sort<CORE, FIRST + RUN - 1>(read, RUN - 1, size - (RUN - 1), size / 2));
}

// Finds the medians of N voxels from FIRST on, which have these candidates.
template <int FIRST, typename Read, typename Key, int N>
DEVICE_INLINE void run_halve(Read read, int size, const Keys<Key, N> &candidates,
                             Key (&middle)[RUN]) {
    if constexpr (N == 1) {
        middle[FIRST] = candidates.key[0];
    } else {
        constexpr int HALF = N / 2;
        auto with_keys_from = [&](int place) {
            auto further = keys_read_sorted<HALF>([&](int i) { return read(place + i); });
            return keys_slice<HALF, HALF>(keys_merge(candidates, further));
        };
        run_halve<FIRST>(read, size, with_keys_from(FIRST + HALF - 1), middle);
        run_halve<FIRST + HALF>(read, size, with_keys_from(FIRST + size), middle);
    }
}

// Window i has the `size` keys from read(i) on. Its core must not be longer than LONGEST_CORE.
template <typename Read, typename Key>
DEVICE_INLINE void span_select(Read read, int size, Key (&middle)[RUN]) {
    int core = size - (RUN - 1);
    if (core < 0) {
#pragma unroll
        for (int i = 0; i < RUN; i++)
            middle[i] = padded_sort<RUN - 2, RUN / 2 - 1>(read, i, size, size / 2).key[RUN / 2 - 1];
        return;
    }
    run_halve<0>(read, size,
                 core <= 16 ? core_candidates<16>(read, size)
                 : core <= 32 || LONGEST_CORE<Key> == 32
                     ? core_candidates<32>(read, size)
                     : core_candidates<LONGEST_CORE<Key>>(read, size),
                 middle);
}
