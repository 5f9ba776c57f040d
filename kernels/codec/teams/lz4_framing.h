// The framing that HDF5's LZ4 filter and its bitshuffle filter share. A stream starts with the
// chunk's size in 8 bytes and a block's size in 4. Each block then follows its own stored size in 4
// bytes. All three are big-endian. Blocks are compressed independently of each other.
//
// Decoding first lists where the blocks lie, at the start of the chunk's work memory.
#pragma once

#include "kernels/codec/team.h"
#include "kernels/codec/teams/packed_range.h"

enum {
    LZ4_HEADER_BYTES = 12,
    LZ4_PREFIX_BYTES = 4,
    // The bitshuffle library's own choice, for voxels of every size.
    USUAL_BLOCK_BYTES = 8192
};

// It is followed by `count` + 1 offsets in the stream: of each block's prefix, and of what follows.
typedef struct {
    uint32_t is_valid;
    uint32_t count;
    uint32_t block_bytes;  // Once decoded. The last block may be shorter.
    uint32_t packed_bytes; // What all the blocks decode to.
} Lz4BlockList;

// A stream with more blocks is declined. Such tiny blocks would leave most of a team idle.
SHARED_INLINE int64_t most_lz4_blocks(int64_t chunk_bytes) {
    return chunk_bytes / 256 + 64;
}

SHARED_INLINE int64_t block_list_bytes(int64_t chunk_bytes) {
    return round_up((int64_t)sizeof(Lz4BlockList) + 4 * (most_lz4_blocks(chunk_bytes) + 1),
                    CODING_ALIGNMENT);
}

TEAM_FUNCTION Lz4BlockList *task_block_list(const CodingTask *task, int64_t chunk) {
    return (Lz4BlockList *)task_work(task, chunk);
}

TEAM_FUNCTION uint32_t *task_block_offsets(const CodingTask *task, int64_t chunk) {
    return (uint32_t *)(task_block_list(task, chunk) + 1);
}

// Bitshuffle's blocks are decoded to here, and then unshuffled into the chunk's plain bytes.
TEAM_FUNCTION uint8_t *task_bit_planes(const CodingTask *task, int64_t chunk) {
    return task_work(task, chunk) + block_list_bytes(task->chunk_bytes);
}

// Bitshuffle packs voxels in eights. Those left over follow the last block as they are.
TEAM_FUNCTION uint32_t bitshuffled_bytes(uint32_t bytes, uint32_t voxel_bytes) {
    return bytes - bytes % (8 * voxel_bytes);
}

// One block of a stream whose list is valid.
TEAM_FUNCTION PackedRange task_block(const CodingTask *task, int64_t chunk, uint32_t number) {
    const Lz4BlockList *list = task_block_list(task, chunk);
    const uint32_t *offset = task_block_offsets(task, chunk) + number;
    uint32_t start = number * list->block_bytes;
    PackedRange block = {task->stored + task->chunks[chunk].offset + offset[0] + LZ4_PREFIX_BYTES,
                         offset[1] - offset[0] - LZ4_PREFIX_BYTES, start,
                         (uint32_t)min_i64(list->block_bytes, list->packed_bytes - start)};
    return block;
}
