// The Adler-32 checksum of a chunk, added up by the threads of the gzip encoder (deflate.c).
//
// Its lower half is 1 plus the sum of all bytes. Its upper half is the chunk's length, plus the sum
// of each byte times its distance from the chunk's end. Both are plain sums, modulo a prime, so the
// threads' shares may be added in any order.
#pragma once

#include "kernels/codec/teams/pieces.h"

enum { ADLER_PRIME = 65521 };

typedef struct {
    uint32_t bytes, weighted;
} AdlerSums;

// The sum of the products of the bytes of two words, added to `sum`.
TEAM_FUNCTION uint32_t dot_bytes(uint32_t a, uint32_t b, uint32_t sum) {
#ifdef __CUDACC__
    return __dp4a(a, b, sum);
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 0xff) * (b >> shift & 0xff);
    return sum;
#endif
}

// Adds a piece to a thread's sums. In these, each byte is weighted by its place in the segment.
TEAM_FUNCTION void checksum_piece(AdlerSums *sums, const PlainSegment *segment, int piece,
                                  const SixteenBytes *bytes) {
    uint32_t sum = 0, left = segment->bytes - piece * PIECE_BYTES;
    TEAM_UNROLL
    for (int i = 0; i < 4; i++) {
        uint32_t word = bytes->word[i];
        if (segment->bytes < RUN_SEGMENT_BYTES)
            word &= (uint32_t)mask_below(8 * ((int)left - 4 * i));
        sum = dot_bytes(word, 0x01010101U, sum);
        sums->weighted = dot_bytes(word, 0x03020100U + 0x04040404U * i, sums->weighted);
    }
    sums->bytes += sum;
    sums->weighted += sum * piece * PIECE_BYTES;
}

// Turns the sums of up to four pieces into their share of the checksum. `to_end` counts from the
// segment's start to the chunk's end.
TEAM_FUNCTION AdlerSums checksum_share(AdlerSums sums, uint32_t to_end) {
    // Adding the prime keeps the difference from being negative.
    uint32_t weight = to_end % ADLER_PRIME + ADLER_PRIME;
    AdlerSums share = {sums.bytes, (weight * sums.bytes - sums.weighted) % ADLER_PRIME};
    return share;
}

// Called within a phase. The total holds the shares of at least 2^15 callers without overflow.
TEAM_FUNCTION void checksum_add(AdlerSums *total, AdlerSums share) {
    atomic_add(&total->bytes, share.bytes);
    atomic_add(&total->weighted, share.weighted);
}

TEAM_FUNCTION AdlerSums checksum_reduce(AdlerSums sums) {
    AdlerSums reduced = {sums.bytes % ADLER_PRIME, sums.weighted % ADLER_PRIME};
    return reduced;
}

TEAM_FUNCTION uint32_t checksum_finish(AdlerSums sums, uint32_t chunk_bytes) {
    return (sums.weighted + chunk_bytes) % ADLER_PRIME << 16 | (sums.bytes + 1) % ADLER_PRIME;
}
