// A team writes the literals section of a zstd block (RFC 8878, section 3.1.1.3.1).
//
// Huffman-coded literals are cut into four *streams*, which libzstd decodes side by side. A stream
// is read backwards, so its first literal is written last. A quarter of the team writes each.
#pragma once

#include "kernels/codec/teams/zstd_huffman.h"
#include "kernels/codec/teams/zstd_matches.h"

enum {
    LITERAL_STREAMS = 4,
    STREAM_THREADS = ZSTD_THREADS / LITERAL_STREAMS,
    JUMP_TABLE_BYTES = 6,
    FEWEST_CODED_LITERALS = 24
};

typedef enum { LITERALS_RAW, LITERALS_REPEATED, LITERALS_CODED } LiteralsType;

// It lives in shared memory.
typedef struct {
    LiteralCode code;
    uint32_t sums[ZSTD_THREADS];
} LiteralsCoder;

// Coding must save a 64th, as in libzstd, to be worth the time that decoding takes.
TEAM_FUNCTION uint32_t worthwhile_bytes(uint32_t plain_bytes) {
    return plain_bytes - plain_bytes / 64;
}

// Called between phases. Spots noise without building a code. If two literals are equal less than
// 1.09 times as often as uniform bytes are, each holds more than 63/64 of 8 bits.
TEAM_FUNCTION bool literals_are_noise(uint32_t *sums, const uint32_t *counts, uint32_t count) {
    EACH_THREAD(t, ZSTD_THREADS) {
        sums[t] = (uint32_t)((uint64_t)counts[t] * counts[t] / 2);
    }
    uint64_t equal_pairs = 2 * (uint64_t)team_prefix_sum(sums, ZSTD_THREADS);
    return 100 * 256 * equal_pairs < 109 * (uint64_t)count * count;
}

// The literals that one thread codes.
typedef struct {
    uint32_t start, end;
} LiteralShare;

// Within a stream, lower threads have later literals. Shares meet at multiples of 16.
TEAM_FUNCTION LiteralShare literal_share(uint32_t count, int t) {
    uint32_t per_stream = (count + 3) / 4, stream_start = t / STREAM_THREADS * per_stream;
    uint32_t stream_end = (uint32_t)min_i64(count, stream_start + per_stream);
    uint32_t pieces = (stream_end + 15) / 16 - stream_start / 16;
    uint32_t length = (pieces + STREAM_THREADS - 1) / STREAM_THREADS * 16;
    uint32_t start = stream_start / 16 * 16 + (STREAM_THREADS - 1 - t % STREAM_THREADS) * length;
    LiteralShare share = {start < stream_start ? stream_start : start,
                          start + length > stream_end ? stream_end : start + length};
    return share;
}

// Goes backwards through a share, and returns its bits. It writes them too if there is a packer.
TEAM_FUNCTION uint32_t share_encode(const uint32_t *codes, const uint8_t *literals,
                                    LiteralShare share, BitPacker *packer) {
    uint32_t total = 0;
    for (uint32_t end = share.end; end > share.start;) {
        if (end % 16 || end - share.start < 16) {
            uint32_t code = codes[literals[--end]];
            total += code & 0xff;
            if (packer)
                packer_put(packer, code >> 8, code & 0xff);
            continue;
        }
        end -= 16;
        SixteenBytes bytes = *(const SixteenBytes *)(literals + end);
        TEAM_UNROLL
        for (int i = 14; i >= 0; i -= 2) {
            uint32_t later = codes[byte_of_sixteen(&bytes, i + 1)];
            uint32_t earlier = codes[byte_of_sixteen(&bytes, i)], bits = (later + earlier) & 0xff;
            total += bits;
            if (packer)
                packer_put(packer, earlier >> 8 << (later & 0xff) | later >> 8, bits);
        }
    }
    return total;
}

// A stream ends with a bit that is set, and is filled up to a whole byte.
TEAM_FUNCTION uint32_t stream_bytes(const uint32_t *sums, uint32_t total_bits, int stream) {
    uint32_t end = stream + 1 < LITERAL_STREAMS ? sums[(stream + 1) * STREAM_THREADS] : total_bits;
    return (end - sums[stream * STREAM_THREADS]) / 8 + 1;
}

TEAM_FUNCTION uint32_t bytes_before_stream(const uint32_t *sums, uint32_t total_bits, int stream) {
    uint32_t bytes = 0;
    for (int earlier = 0; earlier < stream; earlier++)
        bytes += stream_bytes(sums, total_bits, earlier);
    return bytes;
}

TEAM_FUNCTION void streams_append(const LiteralsCoder *coder, const SplitSegment *split,
                                  uint32_t total_bits, ZstdBlock *block) {
    const uint32_t *sums = coder->sums;
    uint64_t jump_table = 0;
    for (int stream = 0; stream + 1 < LITERAL_STREAMS; stream++)
        jump_table |= (uint64_t)stream_bytes(sums, total_bits, stream) << 16 * stream;
    block_append_number(block, jump_table, JUMP_TABLE_BYTES);
    uint32_t start = block->bytes;
    block->bytes += bytes_before_stream(sums, total_bits, LITERAL_STREAMS);
    EACH_THREAD(t, ZSTD_THREADS) {
        if (!block_fits(block))
            continue;
        int stream = t / STREAM_THREADS;
        uint32_t stream_start = start + bytes_before_stream(sums, total_bits, stream);
        BitPacker packer =
            packer_at(block->words, 8 * stream_start + sums[t] - sums[stream * STREAM_THREADS]);
        share_encode(coder->code.code, split->literals, literal_share(split->literal_count, t),
                     &packer);
        if (t % STREAM_THREADS == STREAM_THREADS - 1)
            packer_put(&packer, 1, 1);
        packer_finish(&packer);
    }
}

// Called between phases. Returns false, with nothing written, if a Huffman code does not pay.
TEAM_FUNCTION bool literals_append_coded(LiteralsCoder *coder, const SplitSegment *split,
                                         const uint32_t *counts, ZstdBlock *block) {
    uint32_t count = split->literal_count;
    literal_code_build(&coder->code, counts);
    CodeDescription description = literal_code_describe(&coder->code);
    EACH_THREAD(t, ZSTD_THREADS) {
        coder->sums[t] =
            share_encode(coder->code.code, split->literals, literal_share(count, t), NULL);
    }
    uint32_t total_bits = team_prefix_sum(coder->sums, ZSTD_THREADS);
    uint64_t bytes = description.bytes + JUMP_TABLE_BYTES +
                     bytes_before_stream(coder->sums, total_bits, LITERAL_STREAMS);
    if (!description.bytes || bytes >= worthwhile_bytes(count))
        return false;
    // The header's format says whether its two sizes take 10, 14 or 18 bits each.
    uint32_t format = count < 1 << 10 ? 1 : count < 1 << 14 ? 2 : 3;
    block_append_number(
        block, LITERALS_CODED | format << 2 | count << 4 | bytes << (10 + 4 * format), 2 + format);
    literal_code_append(&coder->code, description, block);
    streams_append(coder, split, total_bits, block);
    return true;
}

TEAM_FUNCTION void literals_append_uncoded(const SplitSegment *split, LiteralsType type,
                                           ZstdBlock *block) {
    uint32_t count = split->literal_count;
    if (count < 1 << 5)
        block_append_number(block, type | count << 3, 1);
    else if (count < 1 << 12)
        block_append_number(block, type | 1 << 2 | count << 4, 2);
    else
        block_append_number(block, type | 3 << 2 | count << 4, 3);
    block_append_bytes(block, split->literals, type == LITERALS_RAW ? count : 1);
}

// Called between phases. `counts` is the histogram of the literals.
TEAM_FUNCTION void literals_append(LiteralsCoder *coder, const SplitSegment *split,
                                   const uint32_t *counts, bool is_noise, ZstdBlock *block) {
    uint32_t count = split->literal_count;
    if (count && counts[split->literals[0]] == count)
        literals_append_uncoded(split, LITERALS_REPEATED, block);
    else if (is_noise || count < FEWEST_CODED_LITERALS ||
             !literals_append_coded(coder, split, counts, block))
        literals_append_uncoded(split, LITERALS_RAW, block);
}
