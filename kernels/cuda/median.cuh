// The GPU function that all paths for medians share. It loads a cell's keys into shared memory, has
// a *selector* find the median keys of each run, and takes those to the target. Each path has
// selectors of its own, which are structs with these members:
//
//   AXIS    The axis along which a run lies.
//   BLOCKS  How many blocks should fit a multiprocessor.
//   PAIRS   Whether select() also works on a KeyPair.
//   select(work, read, middle)
//           Sets the run's keys. read(offset) gives a key by its distance from the first of the
//           run's first window.
#pragma once

#include "kernels/cuda/median_cell.h"
#include "kernels/cuda/networks.cuh"
#include "kernels/cuda/samples.cuh"

template <typename Word> DEVICE_INLINE bool key_is_special(const MedianCell &work, Word key) {
    return key - (Word)work.least > (Word)work.span;
}

// These two are key_of_bits() and bits_of_key(), in words.
template <typename Word, int N>
DEVICE_INLINE void words_to_keys(Word (&word)[N], const KeyOrder &order) {
    Word sign = (Word)order.sign, negative = (Word)order.negative, positive = (Word)order.positive;
    if (positive)
        words_change(word, [=](Word bits) { return bits ^ (bits & sign ? negative : positive); });
}

template <typename Word, int N>
DEVICE_INLINE void words_from_keys(Word (&word)[N], const KeyOrder &order) {
    words_to_keys(word, KeyOrder{order.sign, order.positive, order.negative, 0, 0});
}

// The offset of the samples at a place along an axis, counted from where the cell's windows start.
template <int AXIS>
DEVICE_INLINE int64_t place_offset(const MedianCell &work, const Cell &cell, int place) {
    int64_t index = cell_index(work.source, work.grid, cell, AXIS, place - work.size[AXIS] / 2);
    if (work.size[AXIS] > 1)
        index = mode_extend_or_wrap(work.mode, index, work.length[AXIS]);
    return sample_offset(work.source.axis[AXIS], index);
}

DEVICE_INLINE void offsets_tabulate(const MedianCell &work, const Cell &cell, int64_t *column,
                                    int64_t *row) {
#pragma unroll 1
    for (int i = threadIdx.x; i < work.row_quads.value * QUAD; i += THREADS)
        column[i] = place_offset<LANE>(work, cell, i - work.skew);
#pragma unroll 1
    for (int i = THREADS - 1 - threadIdx.x; i < work.rows; i += THREADS) {
        int layer = divide(i, work.layer_rows), line = i - layer * work.layer_rows.value;
        row[i] = cell_offset<CELL_AXES>(work.source, cell) + place_offset<LINE>(work, cell, line) +
                 place_offset<LAYER>(work, cell, layer);
    }
}

template <int RUN_AXIS, typename Word>
DEVICE_INLINE void square_stage(const Square<Word> &square, Word *to, int pitch) {
#pragma unroll
    for (int line = 0; line < QUAD; line++, to += pitch)
        if constexpr (RUN_AXIS == LINE)
            *(Words<Word, QUAD> *)to = square_row(square, line);
        else
#pragma unroll
            for (int i = 0; i < QUAD; i++)
                to[i] = square.word[line * QUAD + i];
}

// Loads the cell's keys, and returns whether any is special.
template <int RUN_AXIS, typename Word>
DEVICE_INLINE bool keys_stage(const MedianCell &work, const Cell &cell, Word *keys) {
    int quads = work.row_quads.value, pitch = work.step[LINE];
    int64_t *column = (int64_t *)(keys + work.rows * pitch), *rows = column + quads * QUAD;
    offsets_tabulate(work, cell, column, rows);
    __syncthreads();
    Tail reading = {};
    reading.copies_bits = work.reads_bits;
    reading.fill = work.fill;
    Word furthest = 0;
#pragma unroll 1
    for (int number = threadIdx.x; number < quads * work.rows / QUAD; number += THREADS) {
        int line = QUAD * divide(number, work.row_quads);
        int lane = QUAD * number - line * quads;
        const int64_t row[QUAD] = {rows[line], rows[line + 1], rows[line + 2], rows[line + 3]};
        Square<Word> square;
        square_load(square, work.source, reading, row, [&](int i) { return column[lane + i]; });
        words_to_keys(square.word, work.order);
        if (work.least)
#pragma unroll
            for (Word key : square.word)
                furthest = max(furthest, key - (Word)work.least);
        square_stage<RUN_AXIS>(square, keys + line * pitch + lane, pitch);
    }
    return __syncthreads_or(furthest > (Word)work.span);
}

// Calls `visit` with the offset of each key of a window.
template <typename Visit> DEVICE_INLINE void window_visit(const MedianCell &work, Visit visit) {
#pragma unroll 1
    for (int layer = 0; layer < work.size[LAYER]; layer++)
#pragma unroll 1
        for (int line = 0; line < work.size[LINE]; line++) {
            int offset = layer * work.step[LAYER] + line * work.step[LINE];
#pragma unroll 1
            for (int end = offset + work.size[LANE]; offset < end; offset++)
                visit(offset);
        }
}

// Of N neighbouring windows along AXIS, a mask of those that hold a NaN.
template <int AXIS, int N, typename Word>
DEVICE_INLINE uint32_t windows_with_nan(const MedianCell &work, const Word *first) {
    Word furthest[N] = {};
    window_visit(work, [&](int offset) {
#pragma unroll
        for (int i = 0; i < N; i++)
            furthest[i] =
                max(furthest[i],
                    first[offset + i * (AXIS == LANE ? 1 : work.step[LINE])] - (Word)work.least);
    });
    return words_where(furthest, [&](Word distance) { return distance > (Word)work.span; });
}

template <typename Word, int N>
DEVICE_INLINE void integers_keep(const MedianCell &work, Word (&middle)[N], Word (&voxel)[N]) {
#pragma unroll
    for (int i = 0; i < N; i++) {
        Word upper = max(voxel[i], middle[i]);
        bool is_outlier = (upper - middle[i] > (Word)work.tolerance_above) |
                          (upper - voxel[i] > (Word)work.tolerance_below);
        middle[i] = is_outlier ? middle[i] : voxel[i];
    }
    words_from_keys(middle, work.order);
}

template <typename Word, int N>
DEVICE_INLINE void floats_keep(const MedianCell &work, Word (&middle)[N], Word (&voxel)[N]) {
    words_from_keys(middle, work.order);
    words_from_keys(voxel, work.order);
    auto threshold = (RealOf<Word>)work.median.threshold;
    auto keep = [&](auto value_of) {
#pragma unroll
        for (int i = 0; i < N; i++) {
            auto excess = value_of(voxel[i]) - value_of(middle[i]);
            middle[i] = MEDIAN_IS_EXCEEDED(&work.median, excess, threshold) ? middle[i] : voxel[i];
        }
    };
    if (!IS_WIDE<Word> && work.sample_type == DTYPE_F16)
        keep([](Word bits) { return __half2float(__ushort_as_half((uint16_t)bits)); });
    else
        keep([](Word bits) { return real_of(bits); });
}

// From the median keys of N neighbouring windows to the words that the tail takes.
template <int AXIS, typename Word, int N>
DEVICE_INLINE void medians_resolve(const MedianCell &work, Word (&middle)[N], const Word *first,
                                   bool has_nan) {
    if (has_nan)
        words_replace(middle, windows_with_nan<AXIS, N>(work, first), (Word)work.nan_key);
    if (work.median.replaces == REPLACES_OUTLIERS) {
        Word voxel[N];
#pragma unroll
        for (int i = 0; i < N; i++)
            voxel[i] = first[work.centre + i * (AXIS == LANE ? 1 : work.step[LINE])];
        (dtype_is_float(work.sample_type) ? floats_keep(work, middle, voxel)
                                          : integers_keep(work, middle, voxel));
    } else {
        words_from_keys(middle, work.order);
    }
    if (work.reads_bits && !work.tail.copies_bits)
        words_decode(middle, work.sample_type);
}

// With `pairs`, the upper half of each word is for the same run in the next band.
template <typename Selector, typename Word>
DEVICE_INLINE void run_select(const MedianCell &work, const Word *first, bool pairs,
                              Word (&middle)[RUN]) {
    if constexpr (Selector::PAIRS && COMPARES_PAIRS && !IS_WIDE<Word>)
        if (pairs) {
            const Word *partner = first + RUN * work.step[LINE];
            KeyPair pair[RUN];
            Selector::select(
                work, [=](int at) { return (KeyPair)(partner[at] * 0x10000 + first[at]); }, pair);
#pragma unroll
            for (int i = 0; i < RUN; i++)
                middle[i] = (Word)pair[i];
            return;
        }
    Selector::select(
        work, [=](int at) { return first[at]; }, middle);
}

// A run along LANE goes to the tail as two quads, and one along LINE in one piece.
template <int AXIS, typename Word>
DEVICE_INLINE void run_finish(const MedianCell &work, const Cell &cell, const Word *first,
                              const Word (&middle)[RUN], bool pairs, bool has_nan, int lane,
                              int line, int layer, LossCounts &losses) {
    constexpr int N = AXIS == LANE ? QUAD : RUN, PIECES = RUN / N;
#pragma unroll 1
    for (int piece = 0; piece < (pairs ? 2 : 1) * PIECES; piece++) {
        int lanes = piece % PIECES * N, lines = piece / PIECES * RUN;
        int left[2] = {cell.extent[LANE] - lane - lanes, cell.extent[LINE] - line - lines};
        Fragment<Word, N, 1, AXIS> fragment;
        fragment.set_extent(left[AXIS], left[1 - AXIS]);
        if (!fragment.valid)
            continue;
#pragma unroll
        for (int i = 0; i < N; i++)
            fragment.word[i] = lanes ? middle[RUN - N + i] : middle[i];
        if (pairs)
            words_change(fragment.word, [=](Word pair) {
                return (Word)__byte_perm((uint32_t)pair, 0, lines ? 0x4432 : 0x4410);
            });
        medians_resolve<AXIS>(work, fragment.word, first + lines * work.step[LINE] + lanes,
                              has_nan);
        fragment_finish(fragment, work.tail, cell, lane + lanes, line + lines, layer, losses);
    }
}

template <typename Selector, typename Word>
static __global__ void __launch_bounds__(THREADS, resident_blocks<Word>(Selector::BLOCKS))
    median_run(const __grid_constant__ MedianCell work, Counters *counters) {
    constexpr int AXIS = Selector::AXIS;
    Word *keys = shared_array<Word>();
    Cell cell = grid_cell(work.grid, blockIdx.x);
    bool has_nan = keys_stage<AXIS>(work, cell, keys) && work.median.replaces != REPLACES_MISSING;
    bool pairs = Selector::PAIRS && COMPARES_PAIRS && !IS_WIDE<Word> && work.order.sign <= 0x8000;
    int runs = work.lanes.value * work.bands.value * cell.extent[LAYER] >> pairs;
    LossCounts losses = {};
#pragma unroll 1
    for (int number = threadIdx.x; number < runs; number += THREADS) {
        int band = divide(number, work.lanes), place = number - band * work.lanes.value;
        int layer = divide(band << pairs, work.bands);
        int lane = AXIS == LANE ? place & -RUN : place;
        int line = ((band << pairs) - layer * work.bands.value) * RUN + place - lane;
        const Word *first =
            keys + layer * work.step[LAYER] + line * work.step[LINE] + lane + work.skew;
        Word middle[RUN];
        run_select<Selector>(work, first, pairs, middle);
        run_finish<AXIS>(work, cell, first, middle, pairs, has_nan, lane, line, layer, losses);
    }
    losses_report(losses, counters);
}

template <typename Selector, typename Word>
static bool median_launch_as(Launch *launch, const MedianCell &work) {
    return launch_set(launch, median_run<Selector, Word>, work, work.grid.total, work.shared_bytes);
}

template <typename Selector> static bool median_launch(Launch *launch, const MedianCell &work) {
    return work.tail.is_wide ? median_launch_as<Selector, uint64_t>(launch, work)
                             : median_launch_as<Selector, uint32_t>(launch, work);
}
