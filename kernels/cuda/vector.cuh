// Stores vectors of 16 bytes to aligned places in the target, and counts the floats among them that
// are not finite. The `move`, `transpose` and `packed` paths use it, since they never unpack their
// voxels.
#pragma once

#include "kernels/cuda/device.cuh"

enum { VECTOR_WORDS = VECTOR_BYTES / 4 };

// Masks of the floats' exponent bits, and of the lowest of those, in the even and the odd words of
// a vector. They are zero if nothing is to be counted.
struct Exponents {
    uint32_t field[2], lowest_bit[2];
};

static inline Exponents exponents_make(const Kernel *kernel) {
    switch (kernel->recipe.counts_losses ? kernel->target.type : DTYPE_U8) {
    case DTYPE_F16: return {{0x7c007c00, 0x7c007c00}, {0x04000400, 0x04000400}};
    case DTYPE_F32: return {{0x7f800000, 0x7f800000}, {0x00800000, 0x00800000}};
    case DTYPE_F64: return {{0, 0x7ff00000}, {0, 0x00100000}};
    default: return {};
    }
}

static inline bool target_takes_vectors(const Frame *frame) {
    return frame->axes[LANE].stride[VIEW_TARGET] == dtype_size(frame->type[VIEW_TARGET]) &&
           (uintptr_t)frame->data[VIEW_TARGET] % VECTOR_BYTES == 0 &&
           frame_rows_align(frame, VIEW_TARGET, LANE, VECTOR_BYTES);
}

// A float is not finite if all its exponent bits are set. Adding one to such an exponent carries
// into the sign bit, which tests all floats of a word at once.
DEVICE_INLINE void vector_count(const uint32_t (&word)[VECTOR_WORDS], int bytes,
                                const Exponents &exponents, LossCounts &losses) {
    uint32_t signs[VECTOR_WORDS];
#pragma unroll
    for (int i = 0; i < VECTOR_WORDS; i++) {
        uint32_t field = exponents.field[i % 2];
        signs[i] = ((word[i] & field) + exponents.lowest_bit[i % 2]) & ~field;
    }
    if (!(signs[0] | signs[1] | signs[2] | signs[3]))
        return;
#pragma unroll
    for (int i = 0; i < VECTOR_WORDS; i++)
        if (4 * i < bytes)
            losses.non_finite += __popc(4 * i + 2 == bytes ? signs[i] & 0xffff : signs[i]);
}

// Stores the end of a row, which has fewer than 16 bytes, in pieces of 8, 4, 2 and 1.
DEVICE_INLINE void vector_store_part(char *at, const uint32_t (&word)[VECTOR_WORDS], int bytes) {
    if (bytes & 8)
        global_store(at, uint2{word[0], word[1]});
    uint32_t next = bytes & 8 ? word[2] : word[0];
    if (bytes & 4) {
        global_store(at + (bytes & 8), next);
        next = bytes & 8 ? word[3] : word[1];
    }
    if (bytes & 2) {
        global_store(at + (bytes & 12), (uint16_t)next);
        next >>= 16;
    }
    if (bytes & 1)
        global_store(at + (bytes & 14), (uint8_t)next);
}

DEVICE_INLINE void vector_store(char *at, const uint32_t (&word)[VECTOR_WORDS], int bytes,
                                const Exponents &exponents, LossCounts &losses) {
    if (bytes >= VECTOR_BYTES)
        global_store(at, uint4{word[0], word[1], word[2], word[3]});
    else
        vector_store_part(at, word, bytes);
    if (exponents.field[1])
        vector_count(word, bytes, exponents, losses);
}
