// Reads an IndexedSource on the GPU, in squares of 4 x 4 samples, for the paths that pad, take,
// filter or resample. A sample's address is the sum of one offset for each axis. Boundary modes,
// padding and takes are therefore worked out once for each index of an axis, and not once for each
// voxel.
#pragma once

#include "kernels/cuda/fragment.cuh"
#include "kernels/cuda/source.h"

// The offset of an index whose samples are the fill value. It is so far below any real offset that
// a sum which includes it is still recognised, and six of them do not overflow.
constexpr int64_t FILL_OFFSET = -(INT64_C(1) << 59);

// Looks at the upper half only, which spares a 64-bit comparison.
DEVICE_INLINE bool offset_is_fill(int64_t offset) {
    return (int32_t)(offset >> 32) < (int32_t)(FILL_OFFSET >> 33);
}

// The kernel's index of a voxel of the cell.
DEVICE_INLINE int64_t cell_index(const IndexedSource &source, const CellGrid &grid,
                                 const Cell &cell, int axis, int voxel) {
    int64_t from_origin =
        (int64_t)cell.index[axis] * (axis < CELL_AXES ? grid.extent[axis] : 1) + voxel;
    return source.axis[axis].origin + source.axis[axis].direction * from_origin;
}

// An index that the source's box lacks is padding, or is needed by no voxel, so it gets the fill.
DEVICE_INLINE int64_t sample_offset(const SourceAxis &axis, int64_t index) {
    uint64_t place = index - axis.start;
    return place < (uint64_t)axis.count ? (int64_t)place * axis.stride : FILL_OFFSET;
}

// The sum of the offsets of the axes from FIRST on, along which the cell must be one voxel thick.
template <int FIRST>
DEVICE_INLINE int64_t cell_offset(const IndexedSource &source, const Cell &cell) {
    int64_t offset = 0;
#pragma unroll
    for (int axis = FIRST; axis < AXES; axis++)
        offset += sample_offset(source.axis[axis], source.axis[axis].origin + cell.index[axis]);
    return offset;
}

template <typename Word> using Square = Fragment<Word, QUAD, QUAD>;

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

// If the samples from offset `first` to offset `last` are one aligned quad, this is its lowest
// address. Otherwise it is null.
DEVICE_INLINE const char *quad_find(const IndexedSource &source, int64_t first, int64_t last) {
    const char *lowest = source.data + (source.quad_span < 0 ? last : first);
    bool is_aligned = ((uintptr_t)lowest & (QUAD * source.size - 1)) == 0;
    return last - first == source.quad_span && is_aligned ? lowest : nullptr;
}

// Loads four rows of four samples, and converts them to values unless bits are copied. The offset
// of sample i in row r is column(i) + row[r], and the columns lie along the source's quads.
template <typename Word, typename Column>
DEVICE_INLINE void square_load(Square<Word> &square, const IndexedSource &source, const Tail &tail,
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

template <typename Word>
DEVICE_INLINE void square_put(Words<Word, QUAD> *first, int pitch, const Square<Word> &square) {
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        first[i * pitch] = square_row(square, i);
}

// A block's threads together fill `samples` with `line_count` lines of `quads` quads. The offset of
// sample i in line j is lanes[i] + lines[j].
template <typename Word>
DEVICE_INLINE void samples_load(Words<Word, QUAD> *samples, const IndexedSource &source,
                                const Tail &tail, const int64_t *lanes, const Divisor &quads,
                                const int64_t *lines, int line_count) {
    int pitch = quads.value;
#pragma unroll 1
    for (int number = threadIdx.x; number < pitch * line_count / QUAD; number += THREADS) {
        int line = QUAD * divide(number, quads), quad = number - line / QUAD * pitch;
        const int64_t *first = lines + line, row[QUAD] = {first[0], first[1], first[2], first[3]};
        Square<Word> square;
        square_load(square, source, tail, row, [&](int i) { return lanes[quad * QUAD + i]; });
        square_put(&samples[line * pitch + quad], pitch, square);
    }
}

// The weights of a position's taps, at order 1 or 3. Multiplying the first tap by its weight, and
// adding each of the others with fma(), gives the bits of lerp() or cubic() in kernels/maths.inc.
template <typename Real>
DEVICE_INLINE void weights_make(int order, uint32_t position, Real *weights) {
    Real t = (Real)(position & (POSITION_ONE - 1)) * ((Real)1 / POSITION_ONE);
    if (order == 3)
        return real_cubic_weights(t, weights);
    weights[0] = 1 - t;
    weights[1] = t;
}
