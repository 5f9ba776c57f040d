// Decodes gzip chunks: deflate streams (RFC 1951) from any encoder, in zlib's wrapper (RFC 1950) or
// gzip's (RFC 1952), or as zlib streams within Blosc.
//
// One team decodes a stream, and takes its blocks in order. All threads share the work within a
// block, as the headers named inflate_*.h describe. Where zlib and libdeflate differ on what is
// valid, this follows the stricter of the two, since declining a chunk is always safe.
#include "kernels/codec/coders.h"
#include "kernels/codec/teams/blosc_framing.h"
#include "kernels/codec/teams/copy_share.h"
#include "kernels/codec/teams/inflate_checksum.h"
#include "kernels/codec/teams/inflate_header.h"
#include "kernels/codec/teams/inflate_tile.h"

enum { STORED_BLOCK, FIXED_BLOCK, DYNAMIC_BLOCK };

enum {
    ZLIB_HEADER_BYTES = 2,
    ZLIB_TRAILER_BYTES = 4,
    GZIP_HEADER_BYTES = 10,
    GZIP_TRAILER_BYTES = 8,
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
        BitWindow window = window_for(in, expect_bits(in, block_start));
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

// Decodes the blocks of a stream that has a header and a trailer of these sizes. Returns where the
// trailer starts, or NULL. `plain` is where the range's own bytes go, and `marks` is the team's own
// device memory.
TEAM_FUNCTION const uint8_t *inflate_range(const PackedRange *range, uint32_t header_bytes,
                                           uint32_t trailer_bytes, uint8_t *plain, uint8_t *marks,
                                           InflateShared *shared) {
    team_wait(); // A team's last stream may have ended with a look at the flag.
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            shared->is_corrupt = 0;
    }
    uint32_t skew = (uintptr_t)range->stored % 4;
    Inflater in = {.words = (const AliasedU32 *)(range->stored - skew),
                   .position = 8 * (skew + header_bytes),
                   .end = 8 * (skew + range->stored_bytes - trailer_bytes),
                   .plain = plain,
                   .marks = (uint16_t *)marks,
                   .written = 0,
                   .plain_bytes = range->bytes,
                   .usual_block_bits = 0,
                   .has_fixed_codes = false};
    return decode_blocks(&in, shared) ? range->stored - skew + next_byte_boundary(in.position) / 8
                                      : NULL;
}

TEAM_FUNCTION bool has_length_for(const PackedRange *range, uint32_t wrapper_bytes) {
    return range->stored_bytes > wrapper_bytes && range->stored_bytes <= LARGEST_STREAM_BYTES;
}

// As on the cores, bytes after the checksum are ignored.
TEAM_FUNCTION bool decode_zlib(const PackedRange *range, uint8_t *plain, uint8_t *marks,
                               InflateShared *shared) {
    if (!has_length_for(range, ZLIB_HEADER_BYTES + ZLIB_TRAILER_BYTES) ||
        !is_zlib_header(range->stored))
        return false;
    const uint8_t *sum =
        inflate_range(range, ZLIB_HEADER_BYTES, ZLIB_TRAILER_BYTES, plain, marks, shared);
    return sum && team_adler32(plain, range->bytes, shared) ==
                      ((uint32_t)sum[0] << 24 | sum[1] << 16 | sum[2] << 8 | sum[3]);
}

// A header with a name or any other optional field is declined, and so is a second member.
TEAM_FUNCTION bool decode_gzip(const PackedRange *range, uint8_t *plain, uint8_t *marks,
                               InflateShared *shared) {
    if (!has_length_for(range, GZIP_HEADER_BYTES + GZIP_TRAILER_BYTES) ||
        load_unaligned_u32(range->stored) != 0x00088b1f)
        return false;
    const uint8_t *trailer =
        inflate_range(range, GZIP_HEADER_BYTES, GZIP_TRAILER_BYTES, plain, marks, shared);
    return trailer == range->stored + range->stored_bytes - GZIP_TRAILER_BYTES &&
           load_unaligned_u32(trailer + 4) == range->bytes &&
           load_unaligned_u32(trailer) == team_crc32(plain, range->bytes, &shared->crc, THREADS);
}

// A stream of an impossible length counts as empty.
TEAM_FUNCTION PackedRange whole_chunk(const CodingTask *task, int64_t chunk) {
    int64_t bytes = task_stream_bytes(task, chunk);
    PackedRange range = {task->stored + task->chunks[chunk].offset,
                         bytes < 0 || bytes > INT32_MAX ? 0 : (uint32_t)bytes, 0,
                         (uint32_t)task->chunk_bytes};
    return range;
}

TEAM_FUNCTION void inflate_chunks(const CodingTask *task, int64_t chunk, InflateShared *shared) {
    PackedRange range = whole_chunk(task, chunk);
    if (!decode_zlib(&range, task_plain(task, chunk), task_work(task, chunk), shared))
        team_decline(task, chunk);
}

TEAM_FUNCTION void inflate_members(const CodingTask *task, int64_t chunk, InflateShared *shared) {
    PackedRange range = whole_chunk(task, chunk);
    if (!decode_gzip(&range, task_plain(task, chunk), task_work(task, chunk), shared))
        team_decline(task, chunk);
}

SHARED_INLINE int64_t marks_bytes(const ChunkCoding *coding) {
    int64_t cells = min_i64(STRETCH_BYTES, round_up(coding_chunk_bytes(coding), ROW_CELLS));
    return cells * (int64_t)sizeof(uint16_t);
}

// A Blosc buffer's teams take turns at its streams. Each needs marks of its own, so they are few.
SHARED_INLINE int64_t blosc_teams(const ChunkCoding *coding) {
    enum { MOST_TEAMS = 8 };
    return min_i64(MOST_TEAMS, divide_up(coding_chunk_bytes(coding), STRETCH_BYTES));
}

static int64_t count_blosc_teams(const CodingTask *task) {
    return task->count * blosc_teams(&task->coding);
}

// A team's device memory holds its marks, and then room for the plain bytes of one stream.
SHARED_INLINE int64_t blosc_team_bytes(const ChunkCoding *coding) {
    return marks_bytes(coding) + marks_bytes(coding) / (int64_t)sizeof(uint16_t);
}

// Plain bytes are written in whole aligned rows. A stream that shares a row with its neighbour is
// therefore decoded apart, and copied. c-blosc makes none of those too long for that.
TEAM_FUNCTION bool decode_blosc_stream(const CodingTask *task, PackedRange range, uint8_t *plain,
                                       uint8_t *work, InflateShared *shared) {
    if (range.stored_bytes != range.bytes) {
        uint32_t start = range.start, end = start + range.bytes;
        bool is_in_place =
            start % ROW_CELLS == 0 && (end % ROW_CELLS == 0 || end == task->chunk_bytes);
        uint8_t *to = is_in_place ? plain + start : work + marks_bytes(&task->coding);
        if ((!is_in_place && range.bytes > STRETCH_BYTES) || !decode_zlib(&range, to, work, shared))
            return false;
        if (is_in_place)
            return true;
        range.stored = to;
    }
    team_copy_range(&range, plain, THREADS);
    return true;
}

TEAM_FUNCTION void inflate_blosc(const CodingTask *task, int64_t team, InflateShared *shared) {
    int64_t chunk = team % task->count, turn = team / task->count;
    uint8_t *work = task_work(task, chunk) + turn * blosc_team_bytes(&task->coding);
    BloscBuffer buffer = blosc_open(task, chunk);
    bool ok = buffer.stream_count > 0;
    for (int64_t n = turn; ok && n < buffer.stream_count; n += blosc_teams(&task->coding)) {
        PackedRange range = blosc_stream(&buffer, (uint32_t)n);
        ok =
            range.stored && decode_blosc_stream(task, range, task_plain(task, chunk), work, shared);
    }
    if (!ok)
        team_decline(task, chunk);
}

TEAM_KERNEL(inflate_chunks, InflateShared, THREADS, one_team_a_chunk);
TEAM_KERNEL(inflate_members, InflateShared, THREADS, one_team_a_chunk);
TEAM_KERNEL(inflate_blosc, InflateShared, THREADS, count_blosc_teams);

#ifndef __CUDACC__
_Static_assert(sizeof(InflateShared) <= 64 << 10, "Some GPUs give a team no more than this.");

static int64_t blosc_work_bytes(const ChunkCoding *coding) {
    return blosc_teams(coding) * blosc_team_bytes(coding);
}

const StreamDecoder gzip_decoder = {{KERNEL_inflate_chunks}, marks_bytes};
const StreamDecoder gzip_member_decoder = {{KERNEL_inflate_members}, marks_bytes};
const StreamDecoder blosc_zlib_decoder = {{KERNEL_inflate_blosc}, blosc_work_bytes};
#endif
