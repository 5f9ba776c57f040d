// Lets the threads of a team write one stream of bits side by side. The encoders use it.
//
// Each thread first adds up the bits that it will write, and team_prefix_sum() turns those sums
// into the places where the threads start. Neighbours share the word in which one stops and the
// next starts, so the words must be cleared first, and bits are added to them with an atomic OR.
// Each byte is filled from its lowest bit upwards, as both deflate and zstd require.
#pragma once

#include "kernels/codec/team.h"

// One thread's place in the stream.
typedef struct {
    uint32_t *word;
    uint64_t pending; // Bits that are not yet in `word`, in the places that they will have there.
    uint32_t filled;  // Below 32 between calls.
} BitPacker;

TEAM_FUNCTION BitPacker packer_at(uint32_t *words, uint32_t bit) {
    BitPacker packer = {words + bit / 32, 0, bit % 32};
    return packer;
}

// Appends up to 32 bits. `value` must have no bit set above them.
TEAM_FUNCTION void packer_put(BitPacker *packer, uint32_t value, uint32_t bits) {
    packer->pending |= (uint64_t)value << packer->filled;
    packer->filled += bits;
    if (packer->filled >= 32) {
        atomic_or(packer->word++, (uint32_t)packer->pending);
        packer->pending >>= 32;
        packer->filled -= 32;
    }
}

TEAM_FUNCTION void packer_finish(BitPacker *packer) {
    if (packer->pending)
        atomic_or(packer->word, (uint32_t)packer->pending);
}

// Appends any number of zeros.
TEAM_FUNCTION void packer_put_zeros(BitPacker *packer, uint32_t bits) {
    packer_finish(packer);
    *packer = packer_at(packer->word, packer->filled + bits);
}

// The next two are called between phases. They round `bytes` up to a multiple of 16, and their
// addresses must be aligned to 16.
TEAM_FUNCTION void team_clear(void *memory, uint32_t bytes, int threads) {
    const SixteenBytes zeros = {{0, 0, 0, 0}};
    EACH_THREAD(t, threads) {
        for (uint32_t i = t; 16 * i < bytes; i += threads)
            ((SixteenBytes *)memory)[i] = zeros;
    }
}

TEAM_FUNCTION void team_copy_aligned(void *to, const void *from, uint32_t bytes, int threads) {
    EACH_THREAD(t, threads) {
        for (uint32_t i = t; 16 * i < bytes; i += threads)
            ((SixteenBytes *)to)[i] = ((const SixteenBytes *)from)[i];
    }
}
