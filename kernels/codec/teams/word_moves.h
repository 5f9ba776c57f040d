// Moves a few words between a thread's registers and memory of any alignment, for the kernels in
// chunks.c. Sizes and directions must be constants at each call, or the words leave the registers.
#pragma once

#include "kernels/codec/team.h"

#include <string.h>

typedef struct __attribute__((aligned(8), may_alias)) {
    uint32_t word[2];
} EightBytes;

// Copies between memory and `words`, in units of `width` bytes: 4, 8 or 16.
TEAM_FUNCTION void move_aligned(uint8_t *memory, uint32_t *words, int bytes, int width,
                                bool loads) {
    TEAM_UNROLL
    for (int at = 0; at < bytes; at += width) {
        uint32_t *own = words + at / 4;
        if (width == 16 && loads) {
            SixteenBytes unit = *(const SixteenBytes *)(memory + at);
            memcpy(own, &unit, sizeof unit);
        } else if (width == 16) {
            SixteenBytes unit = {{own[0], own[1], own[2], own[3]}};
            *(SixteenBytes *)(memory + at) = unit;
        } else if (width == 8 && loads) {
            EightBytes unit = *(const EightBytes *)(memory + at);
            memcpy(own, &unit, sizeof unit);
        } else if (width == 8) {
            EightBytes unit = {{own[0], own[1]}};
            *(EightBytes *)(memory + at) = unit;
        } else if (loads) {
            *own = *(const AliasedU32 *)(memory + at);
        } else {
            *(AliasedU32 *)(memory + at) = *own;
        }
    }
}

// Copies a multiple of 8 bytes in the widest units that the address allows, or returns false if it
// is not even aligned to 4. Narrow accesses by neighbouring threads would waste most of each fetch.
TEAM_FUNCTION bool move_words(uint8_t *memory, uint32_t *words, int bytes, bool loads) {
    if (bytes % 16 == 0 && (uintptr_t)memory % 16 == 0)
        move_aligned(memory, words, bytes, 16, loads);
    else if ((uintptr_t)memory % 8 == 0)
        move_aligned(memory, words, bytes, 8, loads);
    else if ((uintptr_t)memory % 4 == 0)
        move_aligned(memory, words, bytes, 4, loads);
    return (uintptr_t)memory % 4 == 0;
}

// Copies the first `bytes` of the `room` bytes in `words`, at any address. Loading needs zeros
// there.
TEAM_FUNCTION void move_bytes(uint8_t *memory, uint32_t *words, int bytes, int room, bool loads) {
    if (bytes == room && move_words(memory, words, room, loads))
        return;
    TEAM_UNROLL
    for (int i = 0; i < room; i++) {
        if (i < bytes && loads)
            words[i / 4] |= (uint32_t)memory[i] << 8 * (i % 4);
        else if (i < bytes)
            memory[i] = (uint8_t)(words[i / 4] >> 8 * (i % 4));
    }
}
