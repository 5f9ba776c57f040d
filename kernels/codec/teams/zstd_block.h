// The zstd block that a team is writing, in device memory. Its sections are appended in turn.
#pragma once

#include "kernels/codec/teams/copy_share.h"
#include "kernels/codec/teams/zstd_fse.h"

// Every thread has a copy, which it keeps up to date between phases.
typedef struct {
    uint32_t *words; // They start as zeros, for BitPacker.
    uint32_t bytes;
    // A section that would make the block longer than this is not written, though it is counted.
    uint32_t room;
} ZstdBlock;

TEAM_FUNCTION bool block_fits(const ZstdBlock *block) {
    return block->bytes <= block->room;
}

// Called between phases. Appends up to 8 bytes, the lowest first.
TEAM_FUNCTION void block_append_number(ZstdBlock *block, uint64_t number, uint32_t bytes) {
    uint8_t *to = (uint8_t *)block->words + block->bytes;
    block->bytes += bytes;
    EACH_THREAD(t, ZSTD_THREADS) {
        if (t < (int)bytes && block_fits(block))
            to[t] = (uint8_t)(number >> 8 * t);
    }
}

// Called between phases.
TEAM_FUNCTION void block_append_bytes(ZstdBlock *block, const void *from, uint32_t bytes) {
    uint8_t *to = (uint8_t *)block->words + block->bytes;
    block->bytes += bytes;
    EACH_THREAD(t, ZSTD_THREADS) {
        if (block_fits(block))
            copy_share(to, (const uint8_t *)from, bytes, t, ZSTD_THREADS);
    }
}
