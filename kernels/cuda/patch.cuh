// A patch is the voxels that one thread holds at a time: WIDTH along AXIS by LINES along the next.
#pragma once

#include "kernels/cuda/word.cuh"

// Four voxels, as the widest pieces that one access moves.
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

template <typename Word, int WIDTH, int LINES, int AXIS = LANE> struct Patch {
    static constexpr int N = WIDTH * LINES;
    Word word[N];
    uint32_t valid; // Bit i is set if word i is a voxel of the target.

    // From the voxels that the cell has left along each axis, which may be any number.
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

// An aligned quad that holds one voxel of a buffer lies wholly in it, so edges need no care.
template <typename Voxel, typename Word, int LINES>
DEVICE_INLINE void patch_load_quads(Patch<Word, QUAD, LINES> &patch, const Walk &walk,
                                    const char *at) {
    bool reverses = walk.stride[LANE] < 0;
    at -= reverses ? (QUAD - 1) * sizeof(Voxel) : 0;
    Quad<Voxel> quad[LINES] = {};
#pragma unroll
    for (int line = 0; line < LINES; line++, at += walk.stride[LINE])
        if (patch.valid >> line * QUAD & 1)
            quad[line].load(at);
    quads_unpack(quad, reverses, patch.word);
}

// Calls `visit` with the number and address of each valid voxel.
template <typename Word, int WIDTH, int LINES, int AXIS, typename Visit>
DEVICE_INLINE void patch_visit(const Patch<Word, WIDTH, LINES, AXIS> &patch, const Walk &walk,
                               char *at, Visit visit) {
#pragma unroll
    for (int line = 0; line < LINES; line++, at += walk.stride[AXIS + 1])
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            if (patch.valid >> (line * WIDTH + i) & 1)
                visit(line * WIDTH + i, at + i * walk.stride[AXIS]);
}

// Loads the bits of the valid voxels. The other words get anything.
template <typename Word, int WIDTH, int LINES, int AXIS>
DEVICE_INLINE void patch_load(Patch<Word, WIDTH, LINES, AXIS> &patch, const Walk &walk, char *at) {
    with_voxel_type<Word>(walk.size, [&](auto voxel) {
        using Voxel = decltype(voxel);
        if constexpr (WIDTH == QUAD && AXIS == LANE)
            if (walk.has_quads)
                return patch_load_quads<Voxel>(patch, walk, at);
        words_change(patch.word, [](Word) { return (Word)0; });
        patch_visit(patch, walk, at,
                    [&](int i, const char *from) { patch.word[i] = global_load<Voxel>(from); });
    });
}

template <typename Voxel, typename Word, int LINES>
DEVICE_INLINE void patch_store_quads(const Patch<Word, QUAD, LINES> &patch, const Walk &walk,
                                     char *at) {
#pragma unroll
    for (int line = 0; line < LINES; line++, at += walk.stride[LINE]) {
        Quad<Voxel> quad;
        quad.set(&patch.word[line * QUAD]);
#pragma unroll
        for (int i = 0; i < Quad<Voxel>::PIECES; i++)
            if (patch.valid >> line * QUAD & 1)
                global_store(at + i * sizeof quad.piece[i], quad.piece[i]);
    }
}

template <typename Word, int WIDTH, int LINES, int AXIS>
DEVICE_INLINE void patch_store(const Patch<Word, WIDTH, LINES, AXIS> &patch, const Walk &walk,
                               char *at) {
    with_voxel_type<Word>(walk.size, [&](auto voxel) {
        using Voxel = decltype(voxel);
        if constexpr (WIDTH == QUAD && AXIS == LANE)
            if (walk.has_quads && patch.valid >> (QUAD - 1) & 1)
                return patch_store_quads<Voxel>(patch, walk, at);
        patch_visit(patch, walk, at,
                    [&](int i, char *to) { global_store(to, (Voxel)patch.word[i]); });
    });
}

// In float64 these are too long to repeat for every voxel of every kernel.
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
    switch (code) { EACH_OP(OP_CASE) }
#undef OP_CASE
}

// Runs the tail on the primitive's results, for a patch that starts at this voxel of the cell.
template <typename Word, int WIDTH, int LINES, int AXIS>
DEVICE_INLINE void patch_finish(Patch<Word, WIDTH, LINES, AXIS> &patch, const Tail &tail,
                                const Cell &cell, int lane, int line, int layer, Tally &tally) {
    auto locate = [&](int view) { return walk_voxel(tail.walk[view], cell, lane, line, layer); };
#pragma unroll 1
    for (int i = 0; i < tail.op_count; i++) {
        Patch<Word, WIDTH, LINES, AXIS> argument;
        argument.valid = patch.valid;
        if (tail.op[i].operand == NO_OPERAND) {
            words_change(argument.word, [&](Word) { return (Word)tail.op[i].value; });
        } else {
            int view = VIEW_OPERAND + tail.op[i].operand;
            patch_load(argument, tail.walk[view], locate(view));
            words_decode(argument.word, tail.walk[view].type);
        }
        words_apply(patch.word, tail.op[i].code, argument.word);
    }
    words_encode(patch.word, patch.valid, tail, tally);
    patch_store(patch, tail.walk[VIEW_TARGET], locate(VIEW_TARGET));
}
