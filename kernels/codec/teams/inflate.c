// Decodes gzip chunks: deflate streams (RFC 1951) in zlib's wrapper (RFC 1950), from any encoder.
//
// One team decodes a chunk, and takes its blocks in order. All threads share the work within a
// block, as the headers named inflate_*.h describe. Where zlib and libdeflate differ on what is
// valid, this follows the stricter of the two, since declining a chunk is always safe.
#include "kernels/codec/coders.h"
#include "kernels/codec/teams/copy_share.h"
#include "kernels/codec/teams/inflate_checksum.h"
#include "kernels/codec/teams/inflate_header.h"
#include "kernels/codec/teams/inflate_tile.h"

enum { STORED_BLOCK, FIXED_BLOCK, DYNAMIC_BLOCK };

enum {
    WRAPPER_BYTES = 2 + 4,
    LARGEST_STREAM_BYTES = 384 << 20, // Its bits are counted in 32.
    // A block costs microseconds however small it is, so a stream with more blocks than these allow
    // is left to the cores. zlib's smallest blocks have 127 tokens.
    SPARE_BLOCKS = 1024,
    LEAST_MEAN_BLOCK_BYTES = 32
};

TEAM_FUNCTION uint32_t next_byte_boundary(uint32_t position) {
    return (position + 7) / 8 * 8;
}

TEAM_FUNCTION bool copy_stored_block(Inflater *in) {
    uint32_t start = next_byte_boundary(in->position) + 32;
    uint32_t sizes = peek_bits(in->words, start - 32), bytes = sizes & 0xffff;
    in->position = start + 8 * bytes;
    if (bytes != ~sizes >> 16 || in->position > in->end || bytes > in->plain_bytes - in->written)
        return false;
    EACH_THREAD(t, THREADS) {
        copy_share(in->plain + in->written, (const uint8_t *)in->words + start / 8, bytes, t,
                   THREADS);
    }
    in->written += bytes;
    return true;
}

// Nothing says where a block ends, and work on bits beyond its end is wasted. So this expects a
// block a little longer than usual, and then as much again as it has read.
TEAM_FUNCTION uint32_t expect_bits(const Inflater *in, uint32_t block_start) {
    uint32_t read = in->position - block_start, left = in->end - in->position;
    uint32_t guess = in->usual_block_bits + in->usual_block_bits / 8;
    return guess == 0 ? left : smaller_u32(left, (read < guess ? guess - read : read) + 2048);
}

TEAM_FUNCTION bool decode_huffman_block(Inflater *in, InflateShared *shared) {
    uint32_t block_start = in->position, stop = 0;
    while (stop == 0 && in->position < in->end) {
        Window window = window_for(in, expect_bits(in, block_start));
        uint32_t last = settle_spans(in, shared, &window);
        stop = shared->spans.stop[last];
        if (stop & STOP_IS_INVALID)
            return false;
        in->position += last * window.span_bits;
        in->position += stop ? stop : window.span_bits + shared->spans.exit[last];
        if (!write_spans(in, shared, &window, last))
            return false;
    }
    // A flush leaves one short block between long ones, so the guess falls only gradually.
    in->usual_block_bits =
        (uint32_t)max_i64(in->position - block_start, in->usual_block_bits / 4 * 3);
    return stop != 0;
}

TEAM_FUNCTION bool decode_block(Inflater *in, InflateShared *shared, uint32_t type) {
    if (type == STORED_BLOCK)
        return copy_stored_block(in);
    bool has_codes = type == FIXED_BLOCK ? load_fixed_codes(in, shared)
                                         : type == DYNAMIC_BLOCK && load_dynamic_codes(in, shared);
    return has_codes && decode_huffman_block(in, shared);
}

TEAM_FUNCTION bool decode_blocks(Inflater *in, InflateShared *shared) {
    for (uint32_t left = SPARE_BLOCKS + in->plain_bytes / LEAST_MEAN_BLOCK_BYTES; left > 0;
         left--) {
        uint32_t bits = peek_bits(in->words, in->position);
        in->position += 3;
        if (!decode_block(in, shared, bits / 2 % 4) || in->position > in->end)
            return false;
        if (bits % 2)
            return in->written == in->plain_bytes;
    }
    return false;
}

// The method is deflate, the window is at most 32 KiB, and there is no preset dictionary.
TEAM_FUNCTION bool is_zlib_header(const uint8_t *header) {
    return (header[0] & 0x8f) == 8 && !(header[1] & 0x20) && (header[0] << 8 | header[1]) % 31 == 0;
}

// As on the cores, bytes after the checksum are ignored.
TEAM_FUNCTION bool decode_stream(const CodingTask *task, int64_t chunk, InflateShared *shared) {
    const uint8_t *stream = task->stored + task->chunks[chunk].offset;
    int64_t bytes = task_stream_bytes(task, chunk);
    if (bytes <= WRAPPER_BYTES || bytes > LARGEST_STREAM_BYTES || !is_zlib_header(stream))
        return false;
    uint32_t skew = (uintptr_t)stream % 4, end = 8 * (skew + (uint32_t)bytes - 4);
    Inflater in = {.words = (const AliasedU32 *)(stream - skew),
                   .position = 8 * (skew + 2),
                   .end = end,
                   .plain = task_plain(task, chunk),
                   .marks = (uint16_t *)task_work(task, chunk),
                   .written = 0,
                   .plain_bytes = (uint32_t)task->chunk_bytes,
                   .usual_block_bits = 0,
                   .has_fixed_codes = false};
    if (!decode_blocks(&in, shared))
        return false;
    const uint8_t *sum = stream - skew + next_byte_boundary(in.position) / 8;
    return team_adler32(in.plain, in.plain_bytes, shared) ==
           ((uint32_t)sum[0] << 24 | sum[1] << 16 | sum[2] << 8 | sum[3]);
}

TEAM_FUNCTION void inflate_chunks(const CodingTask *task, int64_t chunk, InflateShared *shared) {
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            shared->is_corrupt = 0;
    }
    if (!decode_stream(task, chunk, shared))
        team_decline(task, chunk);
}

TEAM_KERNEL(inflate_chunks, InflateShared, THREADS, one_team_a_chunk);

#ifndef __CUDACC__
_Static_assert(sizeof(InflateShared) <= 64 << 10, "Some GPUs give a team no more than this.");

static int64_t marks_bytes(const ChunkCoding *coding) {
    int64_t cells = min_i64(STRETCH_BYTES, round_up(coding_chunk_bytes(coding), ROW_CELLS));
    return cells * (int64_t)sizeof(uint16_t);
}

const StreamDecoder gzip_decoder = {.kernel = {KERNEL_inflate_chunks}, .work_bytes = marks_bytes};
#endif
