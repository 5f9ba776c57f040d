// Decodes the streams of HDF5's LZ4 filter, and Blosc buffers that hold LZ4. A block is often a
// whole chunk, so teams are large.
#include "kernels/codec/coders.h"
#include "kernels/codec/teams/blosc_framing.h"

enum { THREADS = 1024, WINDOW_BYTES = 4096, HOP_SEQUENCES = 6, MOST_CHUNK_TEAMS = 32 };

#include "kernels/codec/teams/lz4_expand.h"

// Only the stream says how many blocks it has, so a chunk's teams take turns at them.
SHARED_INLINE int64_t teams_per_chunk(const CodingTask *task) {
    return min_i64(MOST_CHUNK_TEAMS, divide_up(task->chunk_bytes, 4 * TILE_BYTES));
}

static int64_t count_teams(const CodingTask *task) {
    return task->count * teams_per_chunk(task);
}

TEAM_FUNCTION void decode_block(const CodingTask *task, int64_t chunk, const PackedRange *block,
                                Lz4Expansion *shared) {
    if (block->stored && block->stored_bytes == block->bytes)
        team_copy_range(block, task_plain(task, chunk), THREADS);
    else if (!block->stored || !expand_block(block, task_plain(task, chunk), shared))
        team_decline(task, chunk);
}

TEAM_FUNCTION void lz4_decode(const CodingTask *task, int64_t team, Lz4Expansion *shared) {
    int64_t chunk = team % task->count;
    for (int64_t n = team / task->count; n < task_block_list(task, chunk)->count;
         n += teams_per_chunk(task)) {
        PackedRange block = task_block(task, chunk, (uint32_t)n);
        decode_block(task, chunk, &block, shared);
    }
}

TEAM_FUNCTION void blosc_lz4_decode(const CodingTask *task, int64_t team, Lz4Expansion *shared) {
    int64_t chunk = team % task->count;
    BloscBuffer buffer = blosc_open(task, chunk);
    if (buffer.stream_count == 0)
        team_decline(task, chunk);
    for (int64_t n = team / task->count; n < buffer.stream_count; n += teams_per_chunk(task)) {
        PackedRange block = blosc_stream(&buffer, (uint32_t)n);
        decode_block(task, chunk, &block, shared);
    }
}

TEAM_KERNEL(lz4_decode, Lz4Expansion, THREADS, count_teams);
TEAM_KERNEL(blosc_lz4_decode, Lz4Expansion, THREADS, count_teams);

#ifndef __CUDACC__
static int64_t work_bytes(const ChunkCoding *coding) {
    return block_list_bytes(coding_chunk_bytes(coding));
}

const StreamDecoder blosc_lz4_decoder = {.kernel = {KERNEL_blosc_lz4_decode}};
const StreamDecoder lz4_decoder = {{KERNEL_lz4_list_blocks, KERNEL_lz4_decode}, work_bytes};
#endif
