// Makes a Blosc buffer (core/blosc_format.h) of the zstd frames that zstd_encode.c has made of a
// chunk, one for each block. The first fragment of each has left room for the frame's size.
#include "kernels/codec/teams/copy_share.h"

enum { THREADS = 256 };

// The fragments of one block.
typedef struct {
    int64_t chunk, first, end;
    uint32_t start, bytes; // In the chunk's plain bytes.
} BlockFragments;

TEAM_FUNCTION BlockFragments block_fragments(const CodingTask *task, int64_t chunk,
                                             uint32_t start) {
    uint32_t bytes = (uint32_t)min_i64(BLOSC_BLOCK_BYTES, task->chunk_bytes - start);
    int64_t first = 1 + start / task->segment_bytes;
    BlockFragments block = {chunk, first, first + divide_up(bytes, task->segment_bytes), start,
                            bytes};
    return block;
}

TEAM_FUNCTION uint32_t frame_bytes(const CodingTask *task, const BlockFragments *block) {
    uint32_t bytes = 0;
    for (int64_t fragment = block->first; fragment < block->end; fragment++)
        bytes += task_fragment(task, block->chunk, fragment)->bytes;
    team_wait();
    return bytes - BLOSC_NUMBER_BYTES;
}

// Replaces a frame by its plain bytes. A frame of just their size would be mistaken for them.
TEAM_FUNCTION void store_block(const CodingTask *task, const BlockFragments *block) {
    EACH_THREAD(t, THREADS) {
        uint32_t done = 0;
        for (int64_t fragment = block->first; fragment < block->end; fragment++) {
            uint32_t gap = done == 0 ? BLOSC_NUMBER_BYTES : 0;
            uint32_t bytes = (uint32_t)min_i64(task->segment_bytes, block->bytes - done);
            copy_share(task_fragment_data(task, block->chunk, fragment) + gap,
                       task_plain(task, block->chunk) + block->start + done, bytes, t, THREADS);
            if (t == 0)
                task_fragment(task, block->chunk, fragment)->bytes = gap + bytes;
            done += bytes;
        }
    }
}

TEAM_FUNCTION void write_header(const CodingTask *task, int64_t chunk, uint32_t header_bytes,
                                uint32_t stored_bytes) {
    AliasedU32 *header = (AliasedU32 *)task_fragment_data(task, chunk, 0);
    header[0] =
        blosc_zstd_signature((uint32_t)dtype_size(task->coding.type), task->coding.is_shuffled);
    header[1] = (uint32_t)task->chunk_bytes;
    header[2] = (uint32_t)min_i64(BLOSC_BLOCK_BYTES, task->chunk_bytes);
    header[3] = stored_bytes;
    task_fragment(task, chunk, 0)->bytes = header_bytes;
}

TEAM_FUNCTION void blosc_wrap(const CodingTask *task, int64_t chunk, NothingShared *shared) {
    (void)shared;
    uint32_t blocks = (uint32_t)divide_up(task->chunk_bytes, BLOSC_BLOCK_BYTES);
    uint32_t header_bytes = BLOSC_HEADER_BYTES + blocks * BLOSC_NUMBER_BYTES, end = header_bytes;
    AliasedU32 *offsets = (AliasedU32 *)(task_fragment_data(task, chunk, 0) + BLOSC_HEADER_BYTES);
    for (uint32_t number = 0; number < blocks; number++) {
        BlockFragments block = block_fragments(task, chunk, number * BLOSC_BLOCK_BYTES);
        uint32_t bytes = (uint32_t)min_i64(frame_bytes(task, &block), block.bytes);
        if (bytes == block.bytes)
            store_block(task, &block);
        EACH_THREAD(t, THREADS) {
            if (t == 0) {
                offsets[number] = end;
                *(AliasedU32 *)task_fragment_data(task, chunk, block.first) = bytes;
            }
        }
        end += BLOSC_NUMBER_BYTES + bytes;
    }
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            write_header(task, chunk, header_bytes, end);
    }
}

TEAM_KERNEL(blosc_wrap, NothingShared, THREADS, one_team_a_chunk);
