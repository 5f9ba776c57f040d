// Lets several threads copy bytes between addresses of any alignment.
#pragma once

#include "kernels/codec/team.h"

// One of `threads` threads does its share of a copy. Memory and the bus are fastest with aligned
// 16-byte stores.
TEAM_FUNCTION void copy_share(uint8_t *to, const uint8_t *from, uint32_t bytes, uint32_t thread,
                              uint32_t threads) {
    uint32_t head = (uint32_t)min_i64(bytes, (int64_t)(-(uintptr_t)to % 16));
    uint32_t tail = head + (bytes - head) / 16 * 16;
    if (thread < head)
        to[thread] = from[thread];
    if (tail + thread < bytes)
        to[tail + thread] = from[tail + thread];
    for (uint32_t at = head + 16 * thread; at < tail; at += 16 * threads) {
        SixteenBytes value;
        TEAM_UNROLL
        for (int i = 0; i < 4; i++)
            value.word[i] = load_unaligned_u32(from + at + 4 * i);
        *(SixteenBytes *)(to + at) = value;
    }
}
