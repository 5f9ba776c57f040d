// A part of a chunk that is compressed by itself: an LZ4 block, or one stream of a Blosc buffer.
#pragma once

#include "kernels/codec/teams/copy_share.h"

typedef struct {
    const uint8_t *stored;
    uint32_t stored_bytes;
    uint32_t start, bytes; // In the decoded chunk.
} PackedRange;

// Called between phases, for a range that was stored as it is because it would not shrink. Such a
// range has as many stored bytes as plain ones.
TEAM_FUNCTION void team_copy_range(const PackedRange *range, uint8_t *chunk, int threads) {
    EACH_THREAD(t, threads) {
        copy_share(chunk + range->start, range->stored, range->bytes, t, threads);
    }
}
