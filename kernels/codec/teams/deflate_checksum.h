// The Adler-32 checksum of a chunk, added up by the threads of the gzip encoder (deflate.c).
//
// Its lower half is 1 plus the sum of all bytes. Its upper half is the chunk's length, plus the sum
// of each byte times its distance from the chunk's end. Both are plain sums, modulo a prime, so the
// strips' shares may be added in any order.
#pragma once

#include "kernels/codec/teams/runs.h"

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

// A strip's share, with each sum below 2^17. `to_end` counts from the segment's start to the
// chunk's end.
TEAM_FUNCTION AdlerSums strip_checksum(const PlainSegment *segment, int strip, uint32_t to_end) {
    int start = strip * STRIP_BYTES, count = (int)segment->bytes - start;
    uint32_t sum = 0, by_place = 0; // The second weighs each byte by its place in the strip.
    if (count >= STRIP_BYTES) {
        TEAM_UNROLL
        for (int quarter = 0; quarter < 4; quarter++) {
            SixteenBytes bytes = strip_quarter(segment, strip, quarter);
            TEAM_UNROLL
            for (int i = 0; i < 4; i++) {
                uint32_t places = 0x03020100U + 0x04040404U * (4 * quarter + i);
                sum = dot_bytes(bytes.word[i], 0x01010101U, sum);
                by_place = dot_bytes(bytes.word[i], places, by_place);
            }
        }
    } else {
        for (int i = 0; i < count; i++) {
            sum += segment->data[start + i];
            by_place += i * segment->data[start + i];
        }
    }
    // Adding the prime keeps the difference from being negative.
    uint32_t weight = (to_end - start) % ADLER_PRIME + ADLER_PRIME;
    AdlerSums sums = {sum, (weight * sum - by_place) % ADLER_PRIME};
    return sums;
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
