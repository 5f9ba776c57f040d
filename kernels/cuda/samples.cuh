// Reads a Source. A sample's address is a sum of one offset an axis, so modes, padding and takes
// are settled once for each index, and not once for each voxel.
#pragma once

#include "kernels/cuda/patch.cuh"
#include "kernels/cuda/source.h"

// The offset of a sample that is the fill value. Any sum that includes it stays far below the rest.
constexpr int64_t FILL_OFFSET = -(INT64_C(1) << 59);

DEVICE_INLINE bool offset_is_fill(int64_t offset) {
    return (int32_t)(offset >> 32) < (int32_t)(FILL_OFFSET >> 33);
}

// The kernel's index of a voxel of the cell.
DEVICE_INLINE int64_t cell_index(const Source &source, const Grid &grid, const Cell &cell, int axis,
                                 int voxel) {
    int64_t from_origin =
        (int64_t)cell.index[axis] * (axis < CELL_AXES ? grid.extent[axis] : 1) + voxel;
    return source.axis[axis].origin + source.axis[axis].direction * from_origin;
}

// What the source's box lacks is padding, or is needed by no voxel.
DEVICE_INLINE int64_t sample_offset(const SourceAxis &axis, int64_t index) {
    uint64_t place = index - axis.start;
    return place < (uint64_t)axis.count ? (int64_t)place * axis.stride : FILL_OFFSET;
}

// What the axes from FIRST on add to every sample of a cell that is one voxel thick along them.
template <int FIRST> DEVICE_INLINE int64_t cell_offset(const Source &source, const Cell &cell) {
    int64_t offset = 0;
#pragma unroll
    for (int axis = FIRST; axis < AXES; axis++)
        offset += sample_offset(source.axis[axis], source.axis[axis].origin + cell.index[axis]);
    return offset;
}

template <typename Word> using Square = Patch<Word, QUAD, QUAD>;

// These two return a mask of the samples that are the fill value.
template <typename Voxel, typename Word>
DEVICE_INLINE uint32_t square_load_quads(Square<Word> &square, const char *lowest, bool reverses,
                                         const int64_t (&row)[QUAD]) {
    Quad<Voxel> quad[QUAD] = {};
    uint32_t fills = 0;
#pragma unroll
    for (int line = 0; line < QUAD; line++)
        if (offset_is_fill(row[line]))
            fills |= ((1U << QUAD) - 1) << line * QUAD;
        else
            quad[line].load(lowest + row[line]);
    quads_unpack(quad, reverses, square.word);
    return fills;
}

template <typename Voxel, typename Word, typename Column>
DEVICE_INLINE uint32_t square_load_singly(Square<Word> &square, const char *data,
                                          const int64_t (&row)[QUAD], Column column) {
    uint32_t fills = 0;
#pragma unroll
    for (int i = 0; i < QUAD * QUAD; i++) {
        int64_t offset = column(i % QUAD) + row[i / QUAD];
        square.word[i] = 0;
        if (offset_is_fill(offset))
            fills |= 1U << i;
        else
            square.word[i] = global_load<Voxel>(data + offset);
    }
    return fills;
}

// The lowest address of the samples at these two offsets and between, if they are an aligned quad.
DEVICE_INLINE const char *quad_find(const Source &source, int64_t first, int64_t last) {
    const char *lowest = source.data + (source.quad_span < 0 ? last : first);
    bool is_aligned = ((uintptr_t)lowest & (QUAD * source.size - 1)) == 0;
    return last - first == source.quad_span && is_aligned ? lowest : nullptr;
}

// Four rows of four samples, as values unless bits are copied. `column(i)` gives an offset along
// the axis of the source's quads, and the rows give the rest.
template <typename Word, typename Column>
DEVICE_INLINE void square_load(Square<Word> &square, const Source &source, const Tail &tail,
                               const int64_t (&row)[QUAD], Column column) {
    const char *quad = quad_find(source, column(0), column(QUAD - 1));
    uint32_t fills = 0;
    with_voxel_type<Word>(source.size, [&](auto voxel) {
        using Voxel = decltype(voxel);
        fills = quad ? square_load_quads<Voxel>(square, quad, source.quad_span < 0, row)
                     : square_load_singly<Voxel>(square, source.data, row, column);
    });
    if (!tail.copies_bits)
        words_decode(square.word, source.type);
    if (fills)
        words_replace(square.word, fills, (Word)tail.fill);
}

// Words that move to and from shared memory together.
template <typename Word, int N> struct alignas(N > 1 ? sizeof(uint4) : sizeof(Word)) Words {
    Word word[N];
};

template <typename Word>
DEVICE_INLINE Words<Word, QUAD> square_row(const Square<Word> &square, int row) {
    const Word *word = &square.word[row * QUAD];
    return {{word[0], word[1], word[2], word[3]}};
}

template <typename Word>
DEVICE_INLINE Words<Word, QUAD> square_column(const Square<Word> &square, int column) {
    const Word *word = &square.word[column];
    return {{word[0], word[QUAD], word[2 * QUAD], word[3 * QUAD]}};
}

// lerp() and cubic() of kernels/maths.h are both a product and then fused sums, with these weights.
template <typename Real>
DEVICE_INLINE void weights_make(int order, uint32_t position, Real *weights) {
    Real t = (Real)(position & (POSITION_ONE - 1)) * ((Real)1 / POSITION_ONE);
    if (order == 3)
        return real_cubic_weights(t, weights);
    weights[0] = 1 - t;
    weights[1] = t;
}
