// Counts and reverses the bits of a word, each with one instruction of the card.
#pragma once

#include "kernels/codec/team.h"

// lowest_one() and highest_one() give the place of a bit that is set, so there must be one.
#ifdef __CUDACC__

TEAM_FUNCTION int ones_in(uint64_t word) {
    return __popcll(word);
}

TEAM_FUNCTION int lowest_one(uint64_t word) {
    return __ffsll((long long)word) - 1;
}

TEAM_FUNCTION int highest_one(uint32_t word) {
    return 31 - __clz((int)word);
}

TEAM_FUNCTION uint32_t mirror_bits(uint32_t word) {
    return __brev(word);
}

#else

TEAM_FUNCTION int ones_in(uint64_t word) {
    return __builtin_popcountll(word);
}

TEAM_FUNCTION int lowest_one(uint64_t word) {
    return __builtin_ctzll(word);
}

TEAM_FUNCTION int highest_one(uint32_t word) {
    return 31 - __builtin_clz(word);
}

TEAM_FUNCTION uint32_t mirror_bits(uint32_t word) {
    word = (word & 0x55555555U) << 1 | (word >> 1 & 0x55555555U);
    word = (word & 0x33333333U) << 2 | (word >> 2 & 0x33333333U);
    return __builtin_bswap32((word & 0x0f0f0f0fU) << 4 | (word >> 4 & 0x0f0f0f0fU));
}

#endif

// The first member from `start` on, in a set that is an array of bits. There must be one.
TEAM_FUNCTION int next_in_set(const uint32_t *set, int start) {
    while (!(set[start / 32] >> start % 32))
        start = start / 32 * 32 + 32;
    return start + lowest_one(set[start / 32] >> start % 32);
}
