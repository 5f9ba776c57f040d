// The Adler-32 checksum of a chunk's plain bytes (RFC 1950), summed by the whole team.
#pragma once

#include "kernels/codec/teams/deflate_checksum.h"
#include "kernels/codec/teams/inflate_state.h"

// The sum of some bytes, and the sum of each times its distance from the end of the chunk.
typedef struct {
    uint64_t plain, weighted;
} WideSums;

TEAM_FUNCTION void add_sixteen(WideSums *sums, SixteenBytes bytes, uint32_t to_end) {
    uint32_t sum = 0, by_offset = 0;
    TEAM_UNROLL
    for (uint32_t i = 0; i < 4; i++) {
        sum = dot_bytes(bytes.word[i], 0x01010101, sum);
        by_offset = dot_bytes(bytes.word[i], 0x03020100 + i * 0x04040404, by_offset);
    }
    sums->plain += sum;
    sums->weighted += (uint64_t)sum * to_end - by_offset;
}

TEAM_FUNCTION WideSums sum_share(const uint8_t *plain, uint32_t bytes, uint32_t t) {
    WideSums sums = {0, 0};
    uint32_t whole = bytes / 16 * 16;
    for (uint32_t at = 16 * t; at < whole; at += 16 * THREADS)
        add_sixteen(&sums, *(const SixteenBytes *)(plain + at), bytes - at);
    if (whole + t < bytes) {
        sums.plain += plain[whole + t];
        sums.weighted += plain[whole + t] * (bytes - whole - t);
    }
    return sums;
}

TEAM_FUNCTION uint32_t team_adler32(const uint8_t *plain, uint32_t bytes, InflateShared *shared) {
    uint32_t *low = shared->window, *high = shared->window + THREADS;
    EACH_THREAD(t, THREADS) {
        WideSums sums = sum_share(plain, bytes, t);
        low[t] = (uint32_t)(sums.plain % ADLER_PRIME);
        high[t] = (uint32_t)(sums.weighted % ADLER_PRIME);
    }
    AdlerSums total;
    total.bytes = team_prefix_sum(low, THREADS);
    total.weighted = team_prefix_sum(high, THREADS);
    return checksum_finish(total, bytes);
}
