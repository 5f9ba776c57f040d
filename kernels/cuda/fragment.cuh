// Loads and stores fragments, and runs a kernel's tail on them, on the GPU. A fragment is the small
// rectangle of voxels that one thread holds in its registers at a time. Every path that computes
// ends by passing its fragments to fragment_finish().
#pragma once

#include "kernels/cuda/word.cuh"

// A quad in its stored form, held as the widest pieces that one access can move. get() unpacks one
// voxel into a word, and set() packs four words. Each hex digit of a __byte_perm() selector picks
// one byte of the result from the eight bytes of its two inputs.
template <typename Voxel> struct Quad {
    static constexpr int BYTES = QUAD * sizeof(Voxel), PIECES = BYTES > VECTOR_BYTES ? 2 : 1;
    using Piece =
        std::conditional_t<BYTES == 4, uint32_t, std::conditional_t<BYTES == 8, uint2, uint4>>;
    Piece piece[PIECES];

    __device__ __forceinline__ void load(const char *at) {
#pragma unroll
        for (int i = 0; i < PIECES; i++)
            piece[i] = global_load<Piece>(at + i * sizeof(Piece));
    }

    template <typename Word> __device__ __forceinline__ Word get(int i) const {
        uint32_t part[BYTES / 4];
        memcpy(part, piece, BYTES);
        if constexpr (sizeof(Voxel) == 1)
            return __byte_perm(part[0], 0, 0x4440 + i);
        else if constexpr (sizeof(Voxel) == 2)
            return __byte_perm(part[i / 2], 0, i % 2 ? 0x4432 : 0x4410);
        else if constexpr (sizeof(Voxel) == 4)
            return part[i];
        else
            return (Word)part[2 * i + 1] << 32 | part[2 * i];
    }

    template <typename Word> __device__ __forceinline__ void set(const Word *word) {
        uint32_t part[BYTES / 4];
#pragma unroll
        for (int i = 0; i < BYTES / 4; i++)
            if constexpr (sizeof(Voxel) == 1)
                part[i] = __byte_perm(__byte_perm(word[0], word[1], 0x40),
                                      __byte_perm(word[2], word[3], 0x40), 0x5410);
            else if constexpr (sizeof(Voxel) == 2)
                part[i] = __byte_perm(word[2 * i], word[2 * i + 1], 0x5410);
            else if constexpr (sizeof(Voxel) == 4)
                part[i] = (uint32_t)word[i];
            else
                part[i] = (uint32_t)(word[i / 2] >> (i % 2 * 32));
        memcpy(piece, part, BYTES);
    }
};

// It has WIDTH voxels along the frame's axis AXIS, by LINES along the next.
template <typename Word, int WIDTH, int LINES, int AXIS = LANE> struct Fragment {
    static constexpr int N = WIDTH * LINES;
    Word word[N];
    uint32_t valid; // Bit i is set if word i is a voxel of the target.

    // Sets `valid` from the numbers of voxels that the cell has left along the two axes. Those may
    // be negative, or larger than the fragment.
    __device__ __forceinline__ void set_extent(int width, int lines) {
        width = max(0, min(width, WIDTH));
        lines = max(0, min(lines, LINES));
        constexpr uint32_t LINE_STARTS = ((1U << N) - 1) / ((1U << WIDTH) - 1);
        valid = ((1U << width) - 1) * (LINE_STARTS & ((1U << lines * WIDTH) - 1));
    }
};

template <typename Voxel, typename Word, int LINES>
DEVICE_INLINE void quads_unpack(const Quad<Voxel> (&quad)[LINES], bool reverses, Word *word) {
    if (reverses) {
#pragma unroll
        for (int i = 0; i < QUAD * LINES; i++)
            word[i] = quad[i / QUAD].template get<Word>(QUAD - 1 - i % QUAD);
    } else {
#pragma unroll
        for (int i = 0; i < QUAD * LINES; i++)
            word[i] = quad[i / QUAD].template get<Word>(i % QUAD);
    }
}

// If one voxel of an aligned quad is in a buffer, the whole quad is, so it is safe to read past the
// end of a row.
template <typename Voxel, typename Word, int LINES>
DEVICE_INLINE void fragment_load_quads(Fragment<Word, QUAD, LINES> &fragment, const CellView &view,
                                       const char *at) {
    bool reverses = view.stride[LANE] < 0;
    at -= reverses ? (QUAD - 1) * sizeof(Voxel) : 0;
    Quad<Voxel> quad[LINES] = {};
#pragma unroll
    for (int line = 0; line < LINES; line++, at += view.stride[LINE])
        if (fragment.valid >> line * QUAD & 1)
            quad[line].load(at);
    quads_unpack(quad, reverses, fragment.word);
}

// Calls `visit` with the number and address of each valid voxel.
template <typename Word, int WIDTH, int LINES, int AXIS, typename Visit>
DEVICE_INLINE void fragment_visit(const Fragment<Word, WIDTH, LINES, AXIS> &fragment,
                                  const CellView &view, char *at, Visit visit) {
#pragma unroll
    for (int line = 0; line < LINES; line++, at += view.stride[AXIS + 1])
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            if (fragment.valid >> (line * WIDTH + i) & 1)
                visit(line * WIDTH + i, at + i * view.stride[AXIS]);
}

// Loads the bits of the valid voxels. The other words may get any value.
template <typename Word, int WIDTH, int LINES, int AXIS>
DEVICE_INLINE void fragment_load(Fragment<Word, WIDTH, LINES, AXIS> &fragment, const CellView &view,
                                 char *at) {
    with_voxel_type<Word>(view.size, [&](auto voxel) {
        using Voxel = decltype(voxel);
        if constexpr (WIDTH == QUAD && AXIS == LANE)
            if (view.has_quads)
                return fragment_load_quads<Voxel>(fragment, view, at);
        words_change(fragment.word, [](Word) { return (Word)0; });
        fragment_visit(fragment, view, at, [&](int i, const char *from) {
            fragment.word[i] = global_load<Voxel>(from);
        });
    });
}

template <typename Voxel, typename Word, int LINES>
DEVICE_INLINE void fragment_store_quads(const Fragment<Word, QUAD, LINES> &fragment,
                                        const CellView &view, char *at) {
#pragma unroll
    for (int line = 0; line < LINES; line++, at += view.stride[LINE]) {
        Quad<Voxel> quad;
        quad.set(&fragment.word[line * QUAD]);
#pragma unroll
        for (int i = 0; i < Quad<Voxel>::PIECES; i++)
            if (fragment.valid >> line * QUAD & 1)
                global_store(at + i * sizeof quad.piece[i], quad.piece[i]);
    }
}

template <typename Word, int WIDTH, int LINES, int AXIS>
DEVICE_INLINE void fragment_store(const Fragment<Word, WIDTH, LINES, AXIS> &fragment,
                                  const CellView &view, char *at) {
    with_voxel_type<Word>(view.size, [&](auto voxel) {
        using Voxel = decltype(voxel);
        if constexpr (WIDTH == QUAD && AXIS == LANE)
            if (view.has_quads && fragment.valid >> (QUAD - 1) & 1)
                return fragment_store_quads<Voxel>(fragment, view, at);
        fragment_visit(fragment, view, at,
                       [&](int i, char *to) { global_store(to, (Voxel)fragment.word[i]); });
    });
}

// Division and logarithms take so many instructions in float64 that they are called, not inlined.
template <OpCode CODE>
static __device__ __noinline__ double long_op_apply(double value, double argument) {
    return real_apply(CODE, value, argument);
}

template <OpCode CODE, typename Word, int N>
DEVICE_INLINE void words_apply_each(Word (&word)[N], const Word (&argument)[N]) {
#pragma unroll
    for (int i = 0; i < N; i++)
        if constexpr (IS_WIDE<Word> && (CODE == OP_DIVIDE || CODE == OP_LOG))
            word[i] = word_of(long_op_apply<CODE>(real_of(word[i]), real_of(argument[i])));
        else
            word[i] = word_of(real_apply(CODE, real_of(word[i]), real_of(argument[i])));
}

template <typename Word, int N>
DEVICE_INLINE void words_apply(Word (&word)[N], OpCode code, const Word (&argument)[N]) {
#define OP_CASE(name)                                                                              \
    case name: return words_apply_each<name>(word, argument);
    switch (code) { EACH_BASIC_OP(OP_CASE) }
#undef OP_CASE
}

// Runs the tail on the primitive's results, for a fragment that starts at this voxel of the cell.
template <typename Word, int WIDTH, int LINES, int AXIS>
DEVICE_INLINE void fragment_finish(Fragment<Word, WIDTH, LINES, AXIS> &fragment, const Tail &tail,
                                   const Cell &cell, int lane, int line, int layer,
                                   LossCounts &losses) {
    auto locate = [&](int view) {
        return voxel_address(tail.views[view], cell, lane, line, layer);
    };
#pragma unroll 1
    for (int i = 0; i < tail.op_count; i++) {
        Fragment<Word, WIDTH, LINES, AXIS> argument;
        argument.valid = fragment.valid;
        if (tail.op[i].operand == NO_OPERAND) {
            words_change(argument.word, [&](Word) { return (Word)tail.op[i].value; });
        } else {
            int view = VIEW_OPERAND + tail.op[i].operand;
            fragment_load(argument, tail.views[view], locate(view));
            words_decode(argument.word, tail.views[view].type);
        }
        words_apply(fragment.word, tail.op[i].code, argument.word);
    }
    words_encode(fragment.word, fragment.valid, tail, losses);
    fragment_store(fragment, tail.views[VIEW_TARGET], locate(VIEW_TARGET));
}
