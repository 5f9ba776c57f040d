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
    int64_t offset[CELL_AXES][MAX_SIDE];
    float centre[CELL_AXES]; // The place of the square that would sit in the middle of the cell.
    bool is_outside[CELL_AXES];
    int square_count;
    uint16_t square[MAX_SQUARES]; // The numbers of those that are needed.
};
static_assert(sizeof(Site) <= SITE_BYTES);

// One warp's work. Voxels past the cell's end repeat its last, so they stay in the footprint.
DEVICE_INLINE void site_locate(Site &site, const Footprint &footprint, const Cell &cell,
                               int which) {
    const Coordinate &coordinate = footprint.coordinate[which];
    int voxel = threadIdx.x % WARP, place = footprint.place[which], order = coordinate.order;
    int64_t least = position_term(coordinate.offset, 1), most = least;
#pragma unroll
    for (int axis = 0; axis < CELL_AXES; axis++) {
        auto term = [&](int i) {
            return position_term(coordinate.slope[axis],
                                 cell_index(footprint.source, footprint.grid, cell, axis, i));
        };
        int last = cell.extent[axis] - 1;
        int64_t near = term(0), far = term(last);
        site.term[axis][voxel].word[which] =
            (uint32_t)(term(min(voxel, last)) - min_i64(near, far));
        least += min_i64(near, far);
        most += max_i64(near, far);
    }
    int64_t first = position_first_tap(least, order);
    int unit_mask = place == X ? QUAD - 1 : 0;
    first -= (first - footprint.source.quad_phase) & unit_mask;
    int64_t origin =
        first * POSITION_ONE + (order == 0 ? -POSITION_ONE / 2 : order / 2 * POSITION_ONE);
    site.term[LANE][voxel].word[which] += (uint32_t)(least - origin);

    int64_t lowest = max_i64(least, coordinate.lowest), highest = min_i64(most, coordinate.highest);
    uint32_t low = (uint32_t)(lowest - origin), high = (uint32_t)(highest - origin);
    if (voxel == 0) {
        site.is_outside[which] = lowest > highest;
        site.lowest.word[which] = low;
        site.range.word[which] = high - low;
        float middle = (float)(uint32_t)(least - origin + (most - origin)) * (0.5F / POSITION_ONE);
        site.centre[place] = middle - 0.5F * (float)((place == Y ? 1 : QUAD) - order);
    }
    int first_needed = (low >> POSITION_BITS) & ~unit_mask,
        last_needed = ((high >> POSITION_BITS) + order) | unit_mask;
    int64_t rest = place == Y ? cell_offset<CELL_AXES>(footprint.source, cell) : 0;
#pragma unroll 1
    for (int i = voxel; i < footprint.side[place] + QUAD - 1 && i < MAX_SIDE; i += WARP) {
        int64_t offset = FILL_OFFSET;
        if (i >= first_needed && i <= last_needed)
            offset =
                rest + sample_offset(footprint.source.axis[coordinate.axis],
                                     mode_extend(coordinate.mode, first + i, coordinate.length));
        site.offset[place][i] = offset;
    }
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

template <typename Word>
DEVICE_INLINE void site_load(Square<Word> &square, const Site &site, const Footprint &footprint,
                             Corner corner) {
    int64_t row[QUAD];
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        row[i] = site.offset[Y][corner.y] + site.offset[Z][corner.z + i];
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
