// Finds the streams in a stored Blosc buffer (core/blosc_format.h), for the decoders of what it
// holds. That takes only a few loads, so each team does it for itself, between phases.
//
// It accepts a little less than c-blosc does. A buffer is declined if its bits are shuffled, if it
// has another compressor than the coding names, or if its blocks are tiny or of an odd size.
#pragma once

#include "kernels/codec/team.h"
#include "kernels/codec/teams/packed_range.h"

typedef struct {
    const uint8_t *data;
    uint32_t stored_bytes, plain_bytes, block_bytes;
    uint32_t splits;       // The streams in each whole block. A short last block is one stream.
    uint32_t stream_count; // 0 if the buffer must be declined.
    bool is_copied, is_shuffled;
} BloscBuffer;

TEAM_FUNCTION uint32_t blosc_splits(uint32_t flags, uint32_t element_bytes, uint32_t block_bytes) {
    enum { MOST_SPLITS = 16, LEAST_SPLIT_BYTES = 128 };
    bool is_split = !(flags & BLOSC_IS_UNSPLIT) && element_bytes <= MOST_SPLITS &&
                    block_bytes / element_bytes >= LEAST_SPLIT_BYTES;
    return is_split ? element_bytes : 1;
}

// The kernels that unshuffle move 8 voxels at a time, which must lie in one block.
TEAM_FUNCTION bool blosc_blocks_suit(const CodingTask *task, const BloscBuffer *buffer,
                                     uint32_t element_bytes) {
    bool is_one_block = buffer->block_bytes == buffer->plain_bytes;
    return buffer->block_bytes % buffer->splits == 0 &&
           (!buffer->is_shuffled ||
            (element_bytes == (uint32_t)dtype_size(task->coding.type) &&
             (is_one_block || buffer->block_bytes % (8 * element_bytes) == 0)));
}

TEAM_FUNCTION uint32_t blosc_count_streams(const BloscBuffer *buffer) {
    enum { SPARE_STREAMS = 64, LEAST_MEAN_STREAM_BYTES = 1024 };
    uint32_t blocks = (uint32_t)divide_up(buffer->plain_bytes, buffer->block_bytes);
    uint32_t count = blocks + buffer->plain_bytes / buffer->block_bytes * (buffer->splits - 1);
    bool is_sound = blocks <= (buffer->stored_bytes - BLOSC_HEADER_BYTES) / BLOSC_NUMBER_BYTES;
    return is_sound && count <= SPARE_STREAMS + buffer->plain_bytes / LEAST_MEAN_STREAM_BYTES
               ? count
               : 0;
}

// Plain bytes are copied in ranges of this size, so that several teams share them.
enum { BLOSC_COPIED_BYTES = 64 << 10 };

TEAM_FUNCTION BloscBuffer blosc_open(const CodingTask *task, int64_t chunk) {
    enum { KNOWN_FLAGS = BLOSC_IS_SHUFFLED | BLOSC_IS_COPIED | BLOSC_IS_UNSPLIT };
    const uint8_t *data = task->stored + task->chunks[chunk].offset;
    int64_t bytes = task_stream_bytes(task, chunk);
    BloscBuffer buffer = {data, (uint32_t)bytes, (uint32_t)task->chunk_bytes, 0, 1, 0, false,
                          false};
    if (bytes < BLOSC_HEADER_BYTES || bytes > INT32_MAX)
        return buffer;
    uint32_t signature = load_unaligned_u32(data), block_bytes = load_unaligned_u32(data + 8);
    uint32_t flags = signature >> 16 & 0xff, element_bytes = signature >> 24;
    uint32_t compressor =
        task->coding.stream == STREAM_BLOSC_LZ4 ? BLOSC_HOLDS_LZ4 : BLOSC_HOLDS_ZLIB;
    if ((signature & 0xffff) != BLOSC_VERSIONS || element_bytes == 0 ||
        (flags & ~KNOWN_FLAGS) != compressor << BLOSC_COMPRESSOR_SHIFT ||
        load_unaligned_u32(data + 4) != buffer.plain_bytes || block_bytes == 0 ||
        block_bytes > buffer.plain_bytes || load_unaligned_u32(data + 12) != bytes)
        return buffer;
    buffer.is_copied = flags & BLOSC_IS_COPIED;
    buffer.block_bytes = buffer.is_copied ? (uint32_t)BLOSC_COPIED_BYTES : block_bytes;
    if (buffer.is_copied) {
        if (bytes == BLOSC_HEADER_BYTES + task->chunk_bytes)
            buffer.stream_count = (uint32_t)divide_up(task->chunk_bytes, BLOSC_COPIED_BYTES);
        return buffer;
    }
    buffer.is_shuffled = (flags & BLOSC_IS_SHUFFLED) && element_bytes > 1;
    buffer.splits = blosc_splits(flags, element_bytes, block_bytes);
    if (blosc_blocks_suit(task, &buffer, element_bytes))
        buffer.stream_count = blosc_count_streams(&buffer);
    return buffer;
}

// Each stream lies behind its size, so those of one block must be stepped through. `stored` is NULL
// if the stream does not lie within the buffer.
TEAM_FUNCTION PackedRange blosc_stream(const BloscBuffer *buffer, uint32_t number) {
    uint32_t block = number / buffer->splits, split = number % buffer->splits;
    uint32_t start = block * buffer->block_bytes, left = buffer->plain_bytes - start;
    uint32_t bytes = left < buffer->block_bytes ? left : buffer->block_bytes / buffer->splits;
    PackedRange range = {NULL, bytes, start + split * bytes, bytes};
    if (buffer->is_copied) {
        range.stored = buffer->data + BLOSC_HEADER_BYTES + start;
        return range;
    }
    uint32_t at =
        load_unaligned_u32(buffer->data + BLOSC_HEADER_BYTES + block * BLOSC_NUMBER_BYTES);
    for (uint32_t i = 0; i <= split; i++, at += range.stored_bytes) {
        if (at > buffer->stored_bytes - BLOSC_NUMBER_BYTES)
            return range;
        range.stored_bytes = load_unaligned_u32(buffer->data + at);
        at += BLOSC_NUMBER_BYTES;
        if (range.stored_bytes > buffer->stored_bytes - at)
            return range;
    }
    range.stored = buffer->data + at - range.stored_bytes;
    return range;
}
