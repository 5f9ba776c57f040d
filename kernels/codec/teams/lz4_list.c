// Checks the header of an LZ4 or bitshuffle-LZ4 stream, and lists its blocks (lz4_framing.h).
//
// Each block's prefix says where the next one is, and a step along that chain takes a thread
// several hundred cycles. So the stream is cut into *parts*, which are walked side by side, each
// from a guess at its first prefix. One thread then joins the walks. It walks a part again where
// the guess proves wrong, so guesses affect only the time.
#include "kernels/codec/teams/bit_counts.h"
#include "kernels/codec/teams/lz4_framing.h"

enum {
    THREADS = 1024,
    PARTS = 32,
    PART_THREADS = THREADS / PARTS,
    // A guess must be the first of this many plausible prefixes in a chain.
    GUESS_STEPS = 3,
    // What the LZ4 library makes of a usual block at worst, with its prefix.
    LONGEST_PLAUSIBLE_STEP = LZ4_PREFIX_BYTES + USUAL_BLOCK_BYTES + USUAL_BLOCK_BYTES / 255 + 16,
    NO_GUESS = INT32_MAX
};

typedef struct {
    const uint8_t *stream;
    uint32_t stream_bytes; // Under 2 GiB, so that no offset overflows.
    uint32_t part_bytes, block_count;
} BlockChain;

// The offset of a block's prefix.
typedef struct {
    uint32_t block, offset;
} ChainPlace;

typedef struct {
    uint32_t guess[PARTS];
    ChainPlace guessed_exit[PARTS]; // Its blocks count from the guess.
    ChainPlace entry[PARTS];
} PartWalks;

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

TEAM_FUNCTION bool holds_prefix(const BlockChain *chain, uint32_t offset) {
    return offset <= chain->stream_bytes - LZ4_PREFIX_BYTES;
}

TEAM_FUNCTION uint32_t step_at(const BlockChain *chain, uint32_t offset) {
    uint32_t bytes = load_big_endian(chain->stream + offset);
    return LZ4_PREFIX_BYTES + (bytes < INT32_MAX ? bytes : INT32_MAX);
}

TEAM_FUNCTION bool is_plausible(const BlockChain *chain, uint32_t offset) {
    for (int i = 0; i < GUESS_STEPS; i++) {
        uint32_t step = holds_prefix(chain, offset) ? step_at(chain, offset) : 0;
        if (step <= LZ4_PREFIX_BYTES || step > LONGEST_PLAUSIBLE_STEP)
            return false;
        offset += step;
    }
    return true;
}

// One of a part's threads looks through its share of the part's start. Few blocks are more than
// twice as long as the mean.
TEAM_FUNCTION uint32_t guess_prefix(const BlockChain *chain, int part, int thread) {
    uint32_t start = LZ4_HEADER_BYTES + part * chain->part_bytes;
    int64_t reach = min_i64(LONGEST_PLAUSIBLE_STEP, chain->stream_bytes / chain->block_count * 2);
    uint32_t end = (uint32_t)min_i64(chain->stream_bytes, start + reach);
    for (uint32_t at = start + 8 * thread; at < end; at += 8 * PART_THREADS) {
        uint32_t word[3];
        TEAM_UNROLL
        for (int i = 0; i < 3; i++)
            word[i] = load_unaligned_u32(chain->stream + at + 4 * i);
        // A plausible prefix starts with two zeros, and has some other byte.
        uint32_t candidates = 0;
        TEAM_UNROLL
        for (int i = 0; i < 8; i++) {
            uint32_t bytes =
                (uint32_t)(((uint64_t)word[i / 4 + 1] << 32 | word[i / 4]) >> i % 4 * 8);
            candidates |= (uint32_t)(bytes != 0 && bytes % 0x10000 == 0) << i;
        }
        for (; candidates; candidates &= candidates - 1)
            if (is_plausible(chain, at + lowest_one(candidates)))
                return at + lowest_one(candidates);
    }
    return NO_GUESS;
}

// Follows the chain until it leaves the part or ends. With `offsets`, it lists the blocks there.
TEAM_FUNCTION ChainPlace walk_part(const BlockChain *chain, int part, ChainPlace place,
                                   uint32_t *offsets) {
    uint32_t end = LZ4_HEADER_BYTES + (part + 1) * chain->part_bytes;
    while (place.block < chain->block_count && place.offset < end &&
           holds_prefix(chain, place.offset)) {
        if (offsets)
            offsets[place.block] = place.offset;
        place.offset += step_at(chain, place.offset);
        place.block++;
    }
    return place;
}

// Finds where the chain enters each part, and returns where it ends.
TEAM_FUNCTION ChainPlace join_walks(const BlockChain *chain, PartWalks *walks) {
    ChainPlace place = {0, LZ4_HEADER_BYTES};
    for (int part = 0; part < PARTS; part++) {
        walks->entry[part] = place;
        ChainPlace guessed = walks->guessed_exit[part];
        guessed.block += place.block;
        place = place.offset == walks->guess[part] && guessed.block <= chain->block_count
                    ? guessed
                    : walk_part(chain, part, place, NULL);
    }
    return place;
}

TEAM_FUNCTION void walk_from_guesses(const BlockChain *chain, PartWalks *walks) {
    EACH_THREAD(t, THREADS) {
        if (t < PARTS)
            walks->guess[t] = NO_GUESS;
    }
    EACH_THREAD(t, THREADS) {
        if (chain->block_count > PARTS)
            atomic_min(&walks->guess[t / PART_THREADS],
                       guess_prefix(chain, t / PART_THREADS, t % PART_THREADS));
    }
    EACH_THREAD(t, THREADS) {
        if (t < PARTS) {
            ChainPlace guess = {0, walks->guess[t]};
            walks->guessed_exit[t] = walk_part(chain, t, guess, NULL);
        }
    }
}

TEAM_FUNCTION void store_list(const CodingTask *task, int64_t chunk, Lz4BlockList list,
                              ChainPlace end) {
    if (end.block < list.count ||
        end.offset + (task->chunk_bytes - list.packed_bytes) > task_stream_bytes(task, chunk))
        list.is_valid = 0;
    task_block_offsets(task, chunk)[list.count] = end.offset;
    if (!list.is_valid) {
        list.count = 0;
        team_decline(task, chunk);
    }
    *task_block_list(task, chunk) = list;
}

TEAM_FUNCTION void lz4_list_blocks(const CodingTask *task, int64_t chunk, PartWalks *shared) {
    const uint8_t *stream = task->stored + task->chunks[chunk].offset;
    int64_t stream_bytes = task_stream_bytes(task, chunk);
    Lz4BlockList list = read_header(task, stream, stream_bytes);
    BlockChain chain = {stream, (uint32_t)stream_bytes, (uint32_t)(stream_bytes / PARTS + 1),
                        list.count};
    walk_from_guesses(&chain, shared);
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            store_list(task, chunk, list, join_walks(&chain, shared));
    }
    EACH_THREAD(t, THREADS) {
        if (t < PARTS)
            (void)walk_part(&chain, t, shared->entry[t], task_block_offsets(task, chunk));
    }
}

TEAM_KERNEL(lz4_list_blocks, PartWalks, THREADS, one_team_a_chunk);
