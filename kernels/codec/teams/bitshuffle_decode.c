// Decodes the streams of HDF5's bitshuffle filter with LZ4, as Eiger detectors write them. One
// kernel expands each block to its bit planes, and the next turns those into voxels.
#include "kernels/codec/coders.h"

enum { THREADS = 128, WINDOW_BYTES = 768, HOP_SEQUENCES = 3 };

#include "kernels/codec/teams/bit_planes.h"
#include "kernels/codec/teams/lz4_expand.h"

// A team has one block if blocks have the usual size. Otherwise a chunk's teams take turns.
SHARED_INLINE uint32_t teams_per_chunk(const CodingTask *task) {
    return (uint32_t)divide_up(task->chunk_bytes, USUAL_BLOCK_BYTES);
}

static int64_t count_teams(const CodingTask *task) {
    return task->count * teams_per_chunk(task);
}

TEAM_FUNCTION void bitshuffle_expand(const CodingTask *task, int64_t team, Lz4Expansion *shared) {
    uint32_t teams = teams_per_chunk(task), chunk = (uint32_t)team / teams;
    for (uint32_t n = (uint32_t)team % teams; n < task_block_list(task, chunk)->count; n += teams) {
        PackedRange block = task_block(task, chunk, n);
        if (!expand_block(&block, task_bit_planes(task, chunk), shared))
            team_decline(task, chunk);
    }
}

// Unshuffles the columns in one stretch of a chunk, whichever blocks they belong to.
TEAM_FUNCTION void unshuffle_stretch(const CodingTask *task, uint32_t chunk, uint32_t start,
                                     int size) {
    Lz4BlockList list = *task_block_list(task, chunk);
    uint32_t end = (uint32_t)min_i64(list.packed_bytes, start + USUAL_BLOCK_BYTES);
    uint32_t column_bytes = 8 * (uint32_t)size;
    EACH_THREAD(t, THREADS) {
        for (uint32_t at = start + t * column_bytes; at < end; at += THREADS * column_bytes) {
            uint32_t within = at % list.block_bytes, block_start = at - within;
            uint32_t bytes = (uint32_t)min_i64(list.block_bytes, list.packed_bytes - block_start);
            unshuffle_column(task_bit_planes(task, chunk) + block_start + within / column_bytes,
                             bytes / column_bytes, task_plain(task, chunk) + at, size);
        }
    }
}

TEAM_FUNCTION void copy_leftover_voxels(const CodingTask *task, uint32_t chunk) {
    const Lz4BlockList *list = task_block_list(task, chunk);
    const uint8_t *leftover =
        task->stored + task->chunks[chunk].offset + task_block_offsets(task, chunk)[list->count];
    EACH_THREAD(t, THREADS) {
        if (list->packed_bytes + t < task->chunk_bytes)
            task_plain(task, chunk)[list->packed_bytes + t] = leftover[t];
    }
}

TEAM_FUNCTION void bitshuffle_unshuffle(const CodingTask *task, int64_t team,
                                        NothingShared *shared) {
    (void)shared;
    uint32_t teams = teams_per_chunk(task), chunk = (uint32_t)team / teams;
    uint32_t start = (uint32_t)team % teams * USUAL_BLOCK_BYTES;
    if (!task_block_list(task, chunk)->is_valid)
        return;
    switch (dtype_size(task->coding.type)) {
    case 1: unshuffle_stretch(task, chunk, start, 1); break;
    case 2: unshuffle_stretch(task, chunk, start, 2); break;
    case 4: unshuffle_stretch(task, chunk, start, 4); break;
    default: unshuffle_stretch(task, chunk, start, 8);
    }
    if (start == 0)
        copy_leftover_voxels(task, chunk);
}

TEAM_KERNEL(bitshuffle_expand, Lz4Expansion, THREADS, count_teams);
TEAM_KERNEL(bitshuffle_unshuffle, NothingShared, THREADS, count_teams);

#ifndef __CUDACC__
static int64_t work_bytes(const ChunkCoding *coding) {
    return block_list_bytes(coding_chunk_bytes(coding)) + coding_chunk_bytes(coding);
}

const StreamDecoder bitshuffle_lz4_decoder = {
    {KERNEL_lz4_list_blocks, KERNEL_bitshuffle_expand, KERNEL_bitshuffle_unshuffle}, work_bytes};
#endif
