// Checks the header of an LZ4 or bitshuffle-LZ4 stream, and lists its blocks (lz4_framing.h).
//
// Each block's prefix says where the next one is, so one thread must follow the chain. A step
// through device memory would take several hundred cycles. The team therefore copies a window of
// the stream to shared memory, where a step takes a few dozen.
#include "kernels/codec/teams/lz4_framing.h"

enum { THREADS = 1024, WINDOW_PIECES = 2 * THREADS, WINDOW_BYTES = 16 * WINDOW_PIECES };

typedef struct {
    uint32_t block, offset;
} ChainPlace;

typedef struct {
    SixteenBytes window[WINDOW_PIECES];
    ChainPlace reached;
} ChainWalk;

TEAM_FUNCTION uint32_t load_big_endian(const uint8_t *at) {
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

TEAM_FUNCTION Lz4BlockList read_header(const CodingTask *task, const uint8_t *stream,
                                       int64_t stream_bytes) {
    Lz4BlockList invalid = {0, 0, 0, 0};
    if (stream_bytes < LZ4_HEADER_BYTES || stream_bytes > INT32_MAX ||
        load_big_endian(stream) != 0 || load_big_endian(stream + 4) != task->chunk_bytes)
        return invalid;
    Lz4BlockList list = {1, 0, load_big_endian(stream + 8), (uint32_t)task->chunk_bytes};
    if (task->coding.stream == STREAM_BITSHUFFLE_LZ4) {
        uint32_t voxel_bytes = (uint32_t)dtype_size(task->coding.type);
        list.packed_bytes = bitshuffled_bytes(list.packed_bytes, voxel_bytes);
        list.block_bytes = list.block_bytes ? list.block_bytes : (uint32_t)USUAL_BLOCK_BYTES;
        if (bitshuffled_bytes(list.block_bytes, voxel_bytes) != list.block_bytes)
            return invalid;
    }
    if (list.block_bytes == 0)
        return invalid;
    list.count = (uint32_t)divide_up(list.packed_bytes, list.block_bytes);
    return list.count <= most_lz4_blocks(task->chunk_bytes) ? list : invalid;
}

// Follows the chain through the prefixes that lie wholly in the window, whose bytes are those of
// the stream from `start` to `end`. The stream is shorter than 2 GiB, so no offset overflows.
TEAM_FUNCTION ChainPlace follow_chain(const uint8_t *window, uint32_t start, uint32_t end,
                                      ChainPlace place, uint32_t count, uint32_t *offsets) {
    while (place.block < count && place.offset <= end - LZ4_PREFIX_BYTES) {
        uint32_t bytes = load_big_endian(window + (place.offset - start));
        offsets[place.block++] = place.offset;
        place.offset += LZ4_PREFIX_BYTES + (bytes < INT32_MAX ? bytes : INT32_MAX);
    }
    return place;
}

TEAM_FUNCTION void lz4_list_blocks(const CodingTask *task, int64_t chunk, ChainWalk *shared) {
    const uint8_t *stream = task->stored + task->chunks[chunk].offset;
    int64_t stream_bytes = task_stream_bytes(task, chunk);
    Lz4BlockList list = read_header(task, stream, stream_bytes);
    uint32_t *offsets = task_block_offsets(task, chunk);
    ChainPlace place = {0, LZ4_HEADER_BYTES};
    while (place.block < list.count && place.offset <= stream_bytes - LZ4_PREFIX_BYTES) {
        int64_t start = place.offset - (int64_t)((uintptr_t)(stream + place.offset) % 16);
        int64_t end = min_i64(stream_bytes, start + WINDOW_BYTES);
        EACH_THREAD(t, THREADS) {
            TEAM_UNROLL
            for (int i = 0; i < WINDOW_PIECES; i += THREADS)
                if (start + 16 * (i + t) < end)
                    shared->window[i + t] = ((const SixteenBytes *)(stream + start))[i + t];
        }
        EACH_THREAD(t, THREADS) {
            if (t == 0)
                shared->reached = follow_chain((const uint8_t *)shared->window, (uint32_t)start,
                                               (uint32_t)end, place, list.count, offsets);
        }
        place = shared->reached;
    }
    if (place.block < list.count ||
        place.offset + (task->chunk_bytes - list.packed_bytes) > stream_bytes)
        list.is_valid = list.count = 0;
    EACH_THREAD(t, THREADS) {
        if (t > 0)
            continue;
        *task_block_list(task, chunk) = list;
        offsets[list.count] = place.offset;
        if (!list.is_valid)
            team_decline(task, chunk);
    }
}

TEAM_KERNEL(lz4_list_blocks, ChainWalk, THREADS, one_team_a_chunk);
