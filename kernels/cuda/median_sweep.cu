// Two paths that take a window of any shape, and search its keys as RankSearch does in
// kernels/median.h. The `sweep` path finds the medians that have no selection network. The `fill`
// path copies each voxel, and searches only around those that are missing.
#include "kernels/cuda/median.cuh"

// The Sweeps of N neighbouring windows along LINE, in words. `beyond` is the pivot plus one. A
// key's distance from there wraps round if the key is less, so the least distance leads to the key
// just above the pivot, and the greatest to the one just below.
template <typename Word, int N> struct Sweeps {
    Word beyond[N], nearest[N], furthest[N];
    int count[N];
};

template <typename Word, int N, typename Read>
DEVICE_INLINE void windows_sweep(const MedianCell &work, Read read, Sweeps<Word, N> &sweeps) {
#pragma unroll
    for (int i = 0; i < N; i++) {
        sweeps.nearest[i] = ~(Word)0;
        sweeps.furthest[i] = sweeps.count[i] = 0;
    }
    window_visit(work, [&](int offset) {
#pragma unroll
        for (int i = 0; i < N; i++) {
            Word key = read(offset + i * work.step[LINE]), distance = key - sweeps.beyond[i];
            sweeps.count[i] += key < sweeps.beyond[i];
            sweeps.nearest[i] = min(sweeps.nearest[i], distance);
            sweeps.furthest[i] = max(sweeps.furthest[i], distance);
        }
    });
}

// Narrows each window's range until it holds only the key of this rank.
template <typename Word, int N, typename Read>
DEVICE_INLINE void windows_search(const MedianCell &work, Read read, int rank, Word (&low)[N],
                                  Word (&high)[N]) {
    for (bool is_open = true; is_open;) {
        Sweeps<Word, N> sweeps;
#pragma unroll
        for (int i = 0; i < N; i++)
            sweeps.beyond[i] = low[i] + (high[i] - low[i]) / 2 + 1;
        windows_sweep(work, read, sweeps);
        is_open = false;
#pragma unroll
        for (int i = 0; i < N; i++) {
            if (low[i] == high[i])
                continue;
            Word below = sweeps.beyond[i] + sweeps.furthest[i];
            Word above = sweeps.beyond[i] + sweeps.nearest[i];
            int count = sweeps.count[i];
            low[i] = count <= rank ? above : count == rank + 1 ? below : low[i];
            high[i] = count > rank ? below : count == rank ? above : high[i];
            is_open |= low[i] != high[i];
        }
    }
}

struct Sweeping {
    static constexpr int AXIS = LINE, BLOCKS = 3;
    static constexpr bool PAIRS = false;

    template <typename Read, typename Word>
    DEVICE_INLINE void select(const MedianCell &work, Read read, Word (&middle)[RUN]) {
        Word high[RUN];
        words_change(middle, [](Word) { return (Word)0; });
        words_change(high, [](Word) { return ~(Word)0; });
        int count = work.size[LANE] * work.size[LINE] * work.size[LAYER];
        windows_search(work, read, count / 2, middle, high);
    }
};

// The key of the median of a window's finite samples, or `missing` if it has none.
template <typename Word, typename Read>
DEVICE_INLINE Word window_fill(const MedianCell &work, Read read, Word missing) {
    int first = 0, count = 0;
    Word low[1] = {~(Word)0}, high[1] = {0};
    window_visit(work, [&](int offset) {
        Word key = read(offset);
        first += key < (Word)work.least;
        if (!key_is_special(work, key)) {
            count++;
            low[0] = min(low[0], key);
            high[0] = max(high[0], key);
        }
    });
    if (count == 0)
        return missing;
    windows_search(work, read, first + (count - 1) / 2, low, high);
    Sweeps<Word, 1> next;
    next.beyond[0] = low[0] + 1;
    windows_sweep(work, read, next);
    if (next.count[0] > first + count / 2)
        return low[0];
    Word lower = low[0], upper = next.beyond[0] + next.nearest[0];
    auto between = [&](DType type) {
        KeyOrder order = key_order(type);
        return (Word)key_of_bits(
            &order, median_between(type, bits_of_key(&order, lower), bits_of_key(&order, upper)));
    };
    return IS_WIDE<Word>                   ? between(DTYPE_F64)
           : work.sample_type == DTYPE_F16 ? between(DTYPE_F16)
                                           : between(DTYPE_F32);
}

struct FillingMissing {
    static constexpr int AXIS = LINE, BLOCKS = 4;
    static constexpr bool PAIRS = false;

    template <typename Read, typename Word>
    DEVICE_INLINE void select(const MedianCell &work, Read read, Word (&middle)[RUN]) {
#pragma unroll
        for (int i = 0; i < RUN; i++)
            middle[i] = read(work.centre + i * work.step[LINE]);
        uint32_t missing = words_where(middle, [&](Word key) { return key_is_special(work, key); });
        for (; missing; missing &= missing - 1) {
            int start = (__ffs(missing) - 1) * work.step[LINE];
            auto read_window = [=](int offset) { return read(start + offset); };
            words_replace(middle, missing & -missing,
                          window_fill(work, read_window, read_window(work.centre)));
        }
    }
};

bool launch_sweep(const Kernel *kernel, Launch *launch) {
    MedianCell work;
    return median_cell_make(kernel, launch->shared_limit, false, &work) &&
           work.median.replaces != REPLACES_MISSING && median_launch<Sweeping>(launch, work);
}

bool launch_fill(const Kernel *kernel, Launch *launch) {
    MedianCell work;
    return median_cell_make(kernel, launch->shared_limit, false, &work) &&
           work.median.replaces == REPLACES_MISSING && median_launch<FillingMissing>(launch, work);
}
