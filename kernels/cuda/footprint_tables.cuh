// The GPU code that the `plane` and `volume` paths share. Each block first builds tables in shared
// memory that say where its footprint's samples are in the source, and where its voxels lie among
// those samples. All arithmetic on positions that needs 64 bits is done then, once for the block.
// With the tables, its threads load the footprint and interpolate from it.
#pragma once

#include "kernels/cuda/footprint.h"
#include "kernels/cuda/samples.cuh"

// One number for each coordinate. A position here is shifted so that its whole part is the index of
// its first tap in the footprint, which lets it fit 32 bits.
using Point = Words<uint32_t, QUAD>;

struct FootprintTables {
    Point term[CELL_AXES][WARP]; // A voxel's position is the sum of one from each axis.
    Point lowest, range;         // The positions that are not outside.
    alignas(VECTOR_BYTES) int64_t offset[CELL_AXES][MAX_SIDE]; // Into the source, by place.
    float centre[CELL_AXES]; // Where a square in the middle of the cell would start.
    bool is_outside[CELL_AXES];
    int square_count;
    uint16_t square[MAX_SQUARES]; // The numbers of the squares that some voxel reads.
};
static_assert(sizeof(FootprintTables) <= TABLE_BYTES);

struct PositionRange {
    int64_t least, most;
};

// Tabulates the terms of coordinate `which`, one voxel for each thread of a warp, and returns the
// range of the cell's positions. Voxels past the cell's end repeat its last, so they stay within
// the footprint. Terms are monotonic, so the warp's first and last threads hold their bounds.
DEVICE_INLINE PositionRange tables_set_terms(FootprintTables &tables, const Footprint &footprint,
                                             const Cell &cell, int which) {
    const Coordinate &coordinate = footprint.coordinate[which];
    int voxel = threadIdx.x % WARP;
    PositionRange range = {coordinate.offset, coordinate.offset};
#pragma unroll
    for (int axis = 0; axis < CELL_AXES; axis++) {
        int64_t index = cell_index(footprint.source, footprint.grid, cell, axis,
                                   min(voxel, cell.extent[axis] - 1));
        int64_t term = position_term(coordinate.slope[axis], index);
        int64_t near = __shfl_sync(~0U, term, 0), far = __shfl_sync(~0U, term, WARP - 1);
        tables.term[axis][voxel].word[which] = (uint32_t)(term - min_i64(near, far));
        range.least += min_i64(near, far);
        range.most += max_i64(near, far);
    }
    return range;
}

// Tabulates the source offsets of coordinate `which`, starting with source index `first`. Samples
// that no position in `inside` reads are marked as fill, so that they are not loaded.
DEVICE_INLINE void tables_set_offsets(FootprintTables &tables, const Footprint &footprint,
                                      const Cell &cell, int which, int64_t first,
                                      PositionRange inside) {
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
        tables.offset[place][i] = offset;
    }
}

// Fills in all that the tables hold for one coordinate. The threads of one warp call it together.
DEVICE_INLINE void tables_set_coordinate(FootprintTables &tables, const Footprint &footprint,
                                         const Cell &cell, int which) {
    const Coordinate &coordinate = footprint.coordinate[which];
    int place = footprint.place[which], order = coordinate.order;
    PositionRange range = tables_set_terms(tables, footprint, cell, which);
    int64_t first = position_first_tap(range.least, order);
    if (place == X)
        first -= (first - footprint.source.quad_phase) & (QUAD - 1);
    int64_t origin =
        first * POSITION_ONE + (order == 0 ? -POSITION_ONE / 2 : order / 2 * POSITION_ONE);
    tables.term[LANE][threadIdx.x % WARP].word[which] += (uint32_t)(range.least - origin);

    PositionRange inside = {max_i64(range.least, coordinate.lowest) - origin,
                            min_i64(range.most, coordinate.highest) - origin};
    if (threadIdx.x % WARP == 0) {
        tables.is_outside[which] = inside.least > inside.most;
        tables.lowest.word[which] = (uint32_t)inside.least;
        tables.range.word[which] = (uint32_t)(inside.most - inside.least);
        float middle =
            (float)(uint32_t)(range.least + range.most - 2 * origin) * (0.5F / POSITION_ONE);
        tables.centre[place] = middle - 0.5F * (float)((place == Y ? 1 : QUAD) - order);
    }
    tables_set_offsets(tables, footprint, cell, which, first, inside);
}

// Where a square starts in the footprint.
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
DEVICE_INLINE void tables_list_squares(FootprintTables &tables, const Footprint &footprint) {
    float centre_x = tables.centre[X], centre_y = tables.centre[Y], centre_z = tables.centre[Z];
#pragma unroll 1
    for (int number = threadIdx.x; number < footprint.square_count; number += THREADS) {
        Corner corner = square_corner<DIMENSIONS>(footprint, number);
        float x = (float)corner.x - centre_x, y = (float)corner.y - centre_y,
              z = (float)corner.z - centre_z;
        bool is_needed = true;
#pragma unroll
        for (int i = 0; i < DIMENSIONS; i++) {
            const FacePair &faces = footprint.faces[i];
            is_needed &= fabsf(fmaf(faces.normal[X], x,
                                    fmaf(faces.normal[Y], y, faces.normal[Z] * z))) <= faces.limit;
        }
        if (is_needed)
            tables.square[atomicAdd(&tables.square_count, 1)] = (uint16_t)number;
    }
}

// All threads of the block must call this. It returns false if the whole cell is outside the
// source.
template <int DIMENSIONS>
DEVICE_INLINE bool tables_build(FootprintTables &tables, const Footprint &footprint,
                                const Cell &cell) {
    if (threadIdx.x < CELL_AXES * WARP)
        tables_set_coordinate(tables, footprint, cell, threadIdx.x / WARP);
    if (threadIdx.x == 0)
        tables.square_count = 0;
    __syncthreads();
    if (tables.is_outside[0] || tables.is_outside[1] || tables.is_outside[2])
        return false;
    tables_list_squares<DIMENSIONS>(tables, footprint);
    __syncthreads();
    return true;
}

DEVICE_INLINE void tables_row_offsets(const FootprintTables &tables, Corner corner,
                                      int64_t (&row)[QUAD]) {
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        row[i] = tables.offset[Y][corner.y] + tables.offset[Z][corner.z + i];
}

template <typename Word>
DEVICE_INLINE void footprint_load_square(Square<Word> &square, const FootprintTables &tables,
                                         const Footprint &footprint, Corner corner) {
    int64_t row[QUAD];
    tables_row_offsets(tables, corner, row);
    square_load(square, footprint.source, footprint.tail, row,
                [&](int i) { return tables.offset[X][corner.x + i]; });
}

DEVICE_INLINE Point point_add(const Point &a, const Point &b) {
    return {{a.word[0] + b.word[0], a.word[1] + b.word[1], a.word[2] + b.word[2], 0}};
}

// Interpolates along the coordinates from WHICH on, starting with the last. A plane's first
// coordinate has a single tap if it is a batch axis.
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

// The value at a point. One that is outside the source is interpolated from whatever shared memory
// holds there and then replaced by the fill, which is cheaper than a branch.
template <int DIMENSIONS, int ORDER, typename Word, int N>
DEVICE_INLINE Words<Word, N> point_sample(const FootprintTables &tables, const Footprint &footprint,
                                          const Words<Word, N> *samples, const Point &point) {
    const char *at = (const char *)samples;
    RealOf<Word> weight[DIMENSIONS][ORDER + 1];
    bool is_inside = true;
#pragma unroll
    for (int i = 0; i < DIMENSIONS; i++) {
        at += (int)(point.word[i] >> POSITION_BITS) * footprint.tap_bytes[i];
        is_inside &= point.word[i] - tables.lowest.word[i] <= tables.range.word[i];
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

// Plans the footprint and prepares the launch, on the host. The first index of `functions` is 1 for
// wide words, and the second chooses among the orders 0, 1 and 3.
static inline bool footprint_launch(const Kernel *kernel, int dimensions,
                                    const FootprintFunction (&functions)[2][3], Launch *launch) {
    Footprint footprint;
    return footprint_plan(kernel, dimensions, launch->shared_limit, &footprint) &&
           launch_set(launch,
                      functions[footprint.tail.is_wide][(kernel->recipe.resample.order + 1) / 2],
                      footprint, footprint.grid.total, footprint.shared_bytes);
}
