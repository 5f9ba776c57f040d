// Lets several threads copy bytes between addresses of any alignment.
#pragma once

#include "kernels/codec/team.h"

// Stores are fastest if each is 16 aligned bytes, and if a warp's stores fill whole cache lines. On
// the way to the host, lines that two stores share cost a fifth of the bus's speed.
enum { CACHE_LINE_BYTES = 128 };

// One of `threads` threads does its share of a copy.
TEAM_FUNCTION void copy_share(uint8_t *to, const uint8_t *from, uint32_t bytes, uint32_t thread,
                              uint32_t threads) {
    uint32_t head = (uint32_t)min_i64(bytes, (int64_t)(-(uintptr_t)to % 16));
    uint32_t tail = head + (bytes - head) / 16 * 16;
    if (thread < head)
        to[thread] = from[thread];
    if (tail + thread < bytes)
        to[tail + thread] = from[tail + thread];
    int line_start = -(int)((uintptr_t)to % CACHE_LINE_BYTES);
    for (int at = line_start + 16 * (int)thread; at < (int)tail; at += 16 * (int)threads)
        if (at >= (int)head)
            *(SixteenBytes *)(to + at) = load_unaligned_sixteen(from + at);
}
