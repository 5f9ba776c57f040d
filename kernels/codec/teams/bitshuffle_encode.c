// Encodes the streams of HDF5's bitshuffle filter with LZ4. Each segment is one block of the usual
// size, which a team shuffles into shared memory and compresses from there.
#include "kernels/codec/coders.h"
#include "kernels/codec/teams/bit_planes.h"
#include "kernels/codec/teams/lz4_compress.h"

TEAM_FUNCTION void shuffle_columns(const uint8_t *voxels, uint32_t bytes, uint8_t *planes,
                                   int size) {
    uint32_t columns = bytes / 8 / size;
    EACH_THREAD(t, THREADS) {
        for (uint32_t column = t; column < columns; column += THREADS)
            shuffle_column(voxels + column * 8 * size, planes + column, columns, size);
    }
}

TEAM_FUNCTION void shuffle_block(const uint8_t *voxels, uint32_t bytes, uint8_t *planes, int size) {
    switch (size) {
    case 1: shuffle_columns(voxels, bytes, planes, 1); break;
    case 2: shuffle_columns(voxels, bytes, planes, 2); break;
    case 4: shuffle_columns(voxels, bytes, planes, 4); break;
    default: shuffle_columns(voxels, bytes, planes, 8);
    }
}

TEAM_FUNCTION void store_big_endian(uint8_t *at, uint32_t number) {
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(number >> (24 - 8 * i));
}

// There is no trailer.
TEAM_FUNCTION void write_header(const CodingTask *task, int64_t chunk) {
    uint8_t *header = task_fragment_data(task, chunk, 0);
    store_big_endian(header, 0);
    store_big_endian(header + 4, (uint32_t)task->chunk_bytes);
    store_big_endian(header + 8, USUAL_BLOCK_BYTES);
    task_fragment(task, chunk, 0)->bytes = LZ4_HEADER_BYTES;
    task_fragment(task, chunk, task->segment_count + 1)->bytes = 0;
}

TEAM_FUNCTION void bitshuffle_encode(const CodingTask *task, int64_t team, MatchSearch *shared) {
    int64_t chunk = team / task->segment_count, segment = team % task->segment_count;
    int64_t start = segment * USUAL_BLOCK_BYTES;
    const uint8_t *voxels = task_plain(task, chunk) + start;
    uint8_t *fragment = task_fragment_data(task, chunk, segment + 1);
    int size = dtype_size(task->coding.type);
    uint32_t bytes = (uint32_t)min_i64(USUAL_BLOCK_BYTES, task->chunk_bytes - start);
    uint32_t packed = bitshuffled_bytes(bytes, (uint32_t)size), stored = 0;
    if (packed > 0) {
        shuffle_block(voxels, packed, (uint8_t *)shared->input, size);
        stored = LZ4_PREFIX_BYTES + compress_block(shared, packed, fragment + LZ4_PREFIX_BYTES);
    }
    EACH_THREAD(t, THREADS) {
        for (uint32_t i = t; i < bytes - packed; i += THREADS)
            fragment[stored + i] = voxels[packed + i];
        if (t > 0)
            continue;
        if (packed > 0)
            store_big_endian(fragment, stored - LZ4_PREFIX_BYTES);
        task_fragment(task, chunk, segment + 1)->bytes = stored + bytes - packed;
        if (segment == 0)
            write_header(task, chunk);
    }
}

TEAM_KERNEL(bitshuffle_encode, MatchSearch, THREADS, one_team_a_segment);

#ifndef __CUDACC__
// A match saves at least the byte that the length of the literals before it may waste. So a block
// grows by no more than a byte in 255, and the last sequence's token and length.
enum { MOST_FRAGMENT_BYTES = LZ4_PREFIX_BYTES + USUAL_BLOCK_BYTES + USUAL_BLOCK_BYTES / 255 + 2 };

const StreamEncoder bitshuffle_lz4_encoder = {
    {KERNEL_bitshuffle_encode}, USUAL_BLOCK_BYTES, MOST_FRAGMENT_BYTES, NULL};
#endif
