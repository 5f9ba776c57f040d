// A site is one block's footprint: where its samples are in the source, and its voxels among them.
// All float64 and 64-bit work is done here, once a block.
#pragma once

#include "kernels/cuda/footprint.h"
#include "kernels/cuda/samples.cuh"

// One number for each coordinate. As a position, it is measured so that its whole part is the
// first tap's place in the footprint.
using Point = Words<uint32_t, QUAD>;

struct Site {
    Point term[CELL_AXES][WARP]; // A voxel's position is the sum of one from each axis.
    Point lowest, range;         // The positions that are not outside.
    alignas(VECTOR_BYTES) int64_t offset[CELL_AXES][MAX_SIDE];
    float centre[CELL_AXES]; // The place of the square that would sit in the middle of the cell.
    bool is_outside[CELL_AXES];
    int square_count;
    uint16_t square[MAX_SQUARES]; // The numbers of those that are needed.
};
static_assert(sizeof(Site) <= SITE_BYTES);

// The least and the most of some positions.
struct Span {
    int64_t least, most;
};

// Voxels past the cell's end repeat its last, so they stay in the footprint. Terms are monotonic,
// so the warp's first and last threads hold their bounds.
DEVICE_INLINE Span site_tabulate_terms(Site &site, const Footprint &footprint, const Cell &cell,
                                       int which) {
    const Coordinate &coordinate = footprint.coordinate[which];
    int voxel = threadIdx.x % WARP;
    Span span = {coordinate.offset, coordinate.offset};
#pragma unroll
    for (int axis = 0; axis < CELL_AXES; axis++) {
        int64_t index = cell_index(footprint.source, footprint.grid, cell, axis,
                                   min(voxel, cell.extent[axis] - 1));
        int64_t term = position_term(coordinate.slope[axis], index);
        int64_t near = __shfl_sync(~0U, term, 0), far = __shfl_sync(~0U, term, WARP - 1);
        site.term[axis][voxel].word[which] = (uint32_t)(term - min_i64(near, far));
        span.least += min_i64(near, far);
        span.most += max_i64(near, far);
    }
    return span;
}

// For the samples from index `first`, of which those under the `inside` positions are read.
DEVICE_INLINE void site_tabulate_offsets(Site &site, const Footprint &footprint, const Cell &cell,
                                         int which, int64_t first, Span inside) {
    const Coordinate &coordinate = footprint.coordinate[which];
    int place = footprint.place[which], quad_mask = place == X ? QUAD - 1 : 0;
    int first_needed = ((uint32_t)inside.least >> POSITION_BITS) & ~quad_mask;
    int last_needed = (((uint32_t)inside.most >> POSITION_BITS) + coordinate.order) | quad_mask;
    int64_t rest = place == Y ? cell_offset<CELL_AXES>(footprint.source, cell) : 0;
#pragma unroll 1
    for (int i = threadIdx.x % WARP; i < (footprint.side[place] + QUAD - 1) / QUAD * QUAD;
         i += WARP) {
        int64_t offset = FILL_OFFSET;
        if (i >= first_needed && i <= last_needed)
            offset =
                rest + sample_offset(footprint.source.axis[coordinate.axis],
                                     mode_extend(coordinate.mode, first + i, coordinate.length));
        site.offset[place][i] = offset;
    }
}

// One warp's work.
DEVICE_INLINE void site_locate(Site &site, const Footprint &footprint, const Cell &cell,
                               int which) {
    const Coordinate &coordinate = footprint.coordinate[which];
    int place = footprint.place[which], order = coordinate.order;
    Span span = site_tabulate_terms(site, footprint, cell, which);
    int64_t first = position_first_tap(span.least, order);
    if (place == X)
        first -= (first - footprint.source.quad_phase) & (QUAD - 1);
    int64_t origin =
        first * POSITION_ONE + (order == 0 ? -POSITION_ONE / 2 : order / 2 * POSITION_ONE);
    site.term[LANE][threadIdx.x % WARP].word[which] += (uint32_t)(span.least - origin);

    Span inside = {max_i64(span.least, coordinate.lowest) - origin,
                   min_i64(span.most, coordinate.highest) - origin};
    if (threadIdx.x % WARP == 0) {
        site.is_outside[which] = inside.least > inside.most;
        site.lowest.word[which] = (uint32_t)inside.least;
        site.range.word[which] = (uint32_t)(inside.most - inside.least);
        float middle =
            (float)(uint32_t)(span.least + span.most - 2 * origin) * (0.5F / POSITION_ONE);
        site.centre[place] = middle - 0.5F * (float)((place == Y ? 1 : QUAD) - order);
    }
    site_tabulate_offsets(site, footprint, cell, which, first, inside);
}

struct Corner {
    int x, y, z;
};

template <int DIMENSIONS>
DEVICE_INLINE Corner square_corner(const Footprint &footprint, uint32_t number) {
    uint32_t row = divide(number, footprint.squares[X]);
    uint32_t slab = DIMENSIONS == VOLUME ? divide(row, footprint.squares[Y]) : 0;
    return {(int)(QUAD * (number - row * footprint.squares[X].value)),
            (int)(row - slab * footprint.squares[Y].value), (int)(QUAD * slab)};
}

template <int DIMENSIONS>
DEVICE_INLINE void site_list_squares(Site &site, const Footprint &footprint) {
    float centre_x = site.centre[X], centre_y = site.centre[Y], centre_z = site.centre[Z];
#pragma unroll 1
    for (int number = threadIdx.x; number < footprint.square_count; number += THREADS) {
        Corner corner = square_corner<DIMENSIONS>(footprint, number);
        float x = (float)corner.x - centre_x, y = (float)corner.y - centre_y,
              z = (float)corner.z - centre_z;
        bool is_needed = true;
#pragma unroll
        for (int i = 0; i < DIMENSIONS; i++) {
            const Band &band = footprint.band[i];
            is_needed &= fabsf(fmaf(band.normal[X], x,
                                    fmaf(band.normal[Y], y, band.normal[Z] * z))) <= band.limit;
        }
        if (is_needed)
            site.square[atomicAdd(&site.square_count, 1)] = (uint16_t)number;
    }
}

// False if every voxel of the cell is outside.
template <int DIMENSIONS>
DEVICE_INLINE bool site_build(Site &site, const Footprint &footprint, const Cell &cell) {
    if (threadIdx.x < CELL_AXES * WARP)
        site_locate(site, footprint, cell, threadIdx.x / WARP);
    if (threadIdx.x == 0)
        site.square_count = 0;
    __syncthreads();
    if (site.is_outside[0] || site.is_outside[1] || site.is_outside[2])
        return false;
    site_list_squares<DIMENSIONS>(site, footprint);
    __syncthreads();
    return true;
}

DEVICE_INLINE void site_rows(const Site &site, Corner corner, int64_t (&row)[QUAD]) {
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        row[i] = site.offset[Y][corner.y] + site.offset[Z][corner.z + i];
}

template <typename Word>
DEVICE_INLINE void site_load(Square<Word> &square, const Site &site, const Footprint &footprint,
                             Corner corner) {
    int64_t row[QUAD];
    site_rows(site, corner, row);
    square_load(square, footprint.source, footprint.tail, row,
                [&](int i) { return site.offset[X][corner.x + i]; });
}

DEVICE_INLINE Point point_add(const Point &a, const Point &b) {
    return {{a.word[0] + b.word[0], a.word[1] + b.word[1], a.word[2] + b.word[2], 0}};
}

// Blends along the coordinates from WHICH on, the last of them first.
template <int WHICH, int DIMENSIONS, int ORDER, typename Word, int N>
DEVICE_INLINE Words<Word, N> taps_blend(const Footprint &footprint, const char *at,
                                        const RealOf<Word> (&weight)[DIMENSIONS][ORDER + 1]) {
    if constexpr (WHICH == DIMENSIONS) {
        return *(const Words<Word, N> *)at;
    } else {
        auto sum = taps_blend<WHICH + 1, DIMENSIONS, ORDER, Word, N>(footprint, at, weight);
        if (DIMENSIONS == PLANE && WHICH == 0 && footprint.coordinate[0].order == 0)
            return sum;
        words_change(sum.word,
                     [&](Word first) { return word_of(weight[WHICH][0] * real_of(first)); });
#pragma unroll
        for (int tap = 1; tap <= ORDER; tap++) {
            at += footprint.tap_bytes[WHICH];
            auto next = taps_blend<WHICH + 1, DIMENSIONS, ORDER, Word, N>(footprint, at, weight);
#pragma unroll
            for (int i = 0; i < N; i++)
                sum.word[i] =
                    word_of(fma(weight[WHICH][tap], real_of(next.word[i]), real_of(sum.word[i])));
        }
        return sum;
    }
}

// A point that is outside blends whatever lies there, which is cheaper than a branch.
template <int DIMENSIONS, int ORDER, typename Word, int N>
DEVICE_INLINE Words<Word, N> site_sample(const Site &site, const Footprint &footprint,
                                         const Words<Word, N> *samples, const Point &point) {
    const char *at = (const char *)samples;
    RealOf<Word> weight[DIMENSIONS][ORDER + 1];
    bool is_inside = true;
#pragma unroll
    for (int i = 0; i < DIMENSIONS; i++) {
        at += (int)(point.word[i] >> POSITION_BITS) * footprint.tap_bytes[i];
        is_inside &= point.word[i] - site.lowest.word[i] <= site.range.word[i];
        if constexpr (ORDER > 0)
            weights_make(ORDER, point.word[i], weight[i]);
    }
    constexpr int FIRST = ORDER > 0 ? 0 : DIMENSIONS;
    auto value = taps_blend<FIRST, DIMENSIONS, ORDER, Word, N>(footprint, at, weight);
    words_change(value.word,
                 [&](Word word) { return is_inside ? word : (Word)footprint.tail.fill; });
    return value;
}

using FootprintFunction = void (*)(Footprint, Counters *);

// `functions` are for narrow and wide words, and then for orders 0, 1 and 3.
static inline bool footprint_launch(const Kernel *kernel, int dimensions,
                                    const FootprintFunction (&functions)[2][3], Launch *launch) {
    Footprint footprint;
    return footprint_plan(kernel, dimensions, launch->shared_limit, &footprint) &&
           launch_set(launch,
                      functions[footprint.tail.is_wide][(kernel->recipe.resample.order + 1) / 2],
                      footprint, footprint.grid.total, footprint.shared_bytes);
}
