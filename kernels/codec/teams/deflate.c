// Encodes chunks as HDF5's gzip filter stores them: deflate (RFC 1951) in zlib's wrapper (RFC
// 1950). gzip_wrap.c has the other wrapper.
//
// A team turns one segment into one block, with Huffman codes of its own, or stores the segment as
// it is if that is no larger. A block may end within a byte, so an empty stored block follows it,
// which brings the stream to a byte boundary. The fragments can then be joined as bytes.
#include "kernels/codec/coders.h"
#include "kernels/codec/teams/deflate_checksum.h"
#include "kernels/codec/teams/deflate_segment.h"
#include "kernels/codec/teams/deflate_tokens.h"
#include "kernels/codec/teams/far_distance.h"

enum {
    STORED_HEADER_BYTES = 5,
    FRAGMENT_BYTES = STORED_HEADER_BYTES + SEGMENT_BYTES,
    FRAMING_THREADS = 128
};

typedef struct {
    // Each of these is needed only after the one before it.
    union {
        MatchScratch scratch;
        HuffmanBuilder builder;
        SixteenBytes block[FRAGMENT_BYTES / 16 + 1];
    };
    SegmentMatches matches;
    BlockHeader header;
    uint32_t counts[LITERAL_SYMBOLS];
    DeflateCode codes[LITERAL_SYMBOLS];
    uint32_t bits[THREADS];        // See measure_block().
    uint32_t literals, unevenness; // See is_noise().
    uint32_t varied;               // For join_blanks().
    uint32_t votes;                // For far_distance().
    AdlerSums checksum;
} DeflateShared;

// Finds the segment's matches, and its share of the checksum.
TEAM_FUNCTION void survey_segment(const DeflateSegment *segment, DeflateShared *shared) {
    EACH_THREAD(t, THREADS) {
        matches_reset(&shared->matches, &shared->scratch, t);
        if (t < LITERAL_SYMBOLS)
            shared->counts[t] = t == END_OF_BLOCK;
        if (t == 0) {
            shared->literals = shared->unevenness = shared->varied = 0;
            shared->checksum.bytes = shared->checksum.weighted = 0;
        }
    }
    EACH_THREAD(t, THREADS) {
        AdlerSums sums = {0, 0};
        TEAM_UNROLL
        for (int i = 0; i < SEGMENT_BYTES / PIECE_BYTES / THREADS; i++) {
            int piece = i * THREADS + t;
            SixteenBytes own = piece_load(&segment->plain, piece);
            matches_compare(&shared->scratch, &segment->plain, segment->distances, piece, &own);
            checksum_piece(&sums, &segment->plain, piece, &own);
        }
        checksum_add(&shared->checksum, checksum_share(sums, segment->to_end));
    }
    matches_choose(&shared->matches, &shared->scratch, &segment->plain);
}

TEAM_FUNCTION void count_symbols(const DeflateSegment *segment, DeflateShared *shared) {
    EACH_THREAD(t, THREADS) {
        StripTokens tokens = strip_tokens(&shared->matches, &segment->plain, t);
        tokens_count(&tokens, shared->counts);
    }
}

// Whether codes would save under about half a percent, as in the lowest bytes of most measured
// voxels. That is so if almost all bytes are literals, and all values are about equally common.
TEAM_FUNCTION bool is_noise(const DeflateSegment *segment, DeflateShared *shared) {
    uint32_t even_share = segment->plain.bytes / 256;
    EACH_THREAD(t, THREADS) {
        if (t >= 256)
            continue;
        int excess = (int)shared->counts[t] - (int)even_share;
        atomic_add(&shared->literals, shared->counts[t]);
        atomic_add(&shared->unevenness, excess * excess);
    }
    return shared->literals > segment->plain.bytes - even_share / 2 &&
           shared->unevenness < 8 * even_share * even_share;
}

// The near distance has the code 0, and the far one 1. A block without far matches gives that code
// to a distance that it never uses, so that the code is complete.
TEAM_FUNCTION BlockCodes build_codes(const DeflateSegment *segment, DeflateShared *shared) {
    bool has_far = matches_use_far(&shared->matches);
    DeflateToken near = distance_token(segment->distances.near), unused = {near.symbol + 1, 0, 0};
    DeflateToken far = has_far ? distance_token(segment->distances.far) : unused;
    const uint32_t distance_symbols[2] = {near.symbol, far.symbol};
    header_list_entries(&shared->header, &shared->builder, shared->counts, distance_symbols,
                        shared->codes, THREADS);
    header_pack_entries(&shared->header, &shared->builder, THREADS);
    BlockCodes codes = {shared->codes,
                        {(uint16_t)(near.extra << 1), (uint16_t)(1 + near.extra_bits)},
                        {(uint16_t)(far.extra << 1 | 1), (uint16_t)(1 + far.extra_bits)}};
    return codes;
}

// One prefix sum places both the header's entries and the strips. The entries take at most 320 × 14
// bits, and are counted in a word's low bits. The strips take at most 15 bits a byte.
enum { ENTRY_SUM_BITS = 13 };

// The places in a block, in bits, at which its parts start.
typedef struct {
    uint32_t strips, end_of_block, padding;
} BlockLayout;

TEAM_FUNCTION BlockLayout measure_block(const DeflateSegment *segment, const BlockCodes *codes,
                                        DeflateShared *shared) {
    EACH_THREAD(t, THREADS) {
        StripTokens tokens = strip_tokens(&shared->matches, &segment->plain, t);
        shared->bits[t] =
            tokens_bits(&tokens, codes) << ENTRY_SUM_BITS | header_entry_bits(&shared->header, t);
    }
    uint32_t sums = team_prefix_sum(shared->bits, THREADS);
    uint32_t strips = header_preamble_bits(&shared->header) + sums % (1 << ENTRY_SUM_BITS);
    uint32_t end = strips + (sums >> ENTRY_SUM_BITS);
    BlockLayout layout = {strips, end, end + codes->literal[END_OF_BLOCK].bits};
    return layout;
}

// An empty stored block is 3 zero bits, zeros up to a byte boundary, and the bytes 00 00 ff ff.
TEAM_FUNCTION bool needs_empty_block(const DeflateSegment *segment, const BlockLayout *layout) {
    return !segment_is_last(segment) && layout->padding % 8 != 0;
}

TEAM_FUNCTION uint32_t block_bytes(const DeflateSegment *segment, const BlockLayout *layout) {
    return (layout->padding + (needs_empty_block(segment, layout) ? 3 + 32 : 0) + 7) / 8;
}

TEAM_FUNCTION void write_block(const DeflateSegment *segment, const BlockCodes *codes,
                               const BlockLayout *layout, DeflateShared *shared) {
    uint32_t *words = (uint32_t *)shared->block, bytes = block_bytes(segment, layout);
    team_clear(words, bytes, THREADS);
    EACH_THREAD(t, THREADS) {
        header_write(&shared->header, segment_is_last(segment), t,
                     shared->bits[t] % (1 << ENTRY_SUM_BITS), words);
        StripTokens tokens = strip_tokens(&shared->matches, &segment->plain, t);
        BitPacker packer = packer_at(words, layout->strips + (shared->bits[t] >> ENTRY_SUM_BITS));
        tokens_write(&tokens, codes, &packer);
        packer_finish(&packer);
        DeflateCode end = codes->literal[END_OF_BLOCK];
        if (t == THREADS - 1)
            bits_put_at(words, layout->end_of_block, end.value, end.bits);
        if (t == THREADS - 1 && needs_empty_block(segment, layout))
            bits_put_at(words, 8 * (bytes - 2), 0xffff, 16);
    }
    team_copy_aligned(segment->fragment, words, bytes, THREADS);
}

// A stored block is a byte of flags, its length and the complement of that, and then the bytes.
TEAM_FUNCTION uint32_t store_segment(const DeflateSegment *segment) {
    uint32_t length = segment->plain.bytes, bytes = STORED_HEADER_BYTES + length;
    uint64_t header = segment_is_last(segment) | (uint64_t)(length | ~length << 16) << 8;
    EACH_THREAD(t, THREADS) {
        for (uint32_t at = 16 * t; at < bytes; at += 16 * THREADS) {
            SixteenBytes moved =
                load_unaligned_sixteen(segment->plain.data + at - STORED_HEADER_BYTES);
            if (at == 0) {
                moved.word[0] = (uint32_t)header;
                moved.word[1] = (moved.word[1] & ~0xffU) | (uint32_t)(header >> 32);
            }
            *(SixteenBytes *)(segment->fragment + at) = moved;
        }
    }
    return bytes;
}

// Returns the size of the fragment.
TEAM_FUNCTION uint32_t encode_segment(DeflateSegment *segment, DeflateShared *shared) {
    survey_segment(segment, shared);
    join_blanks(segment, &shared->matches, &shared->varied);
    if (segment->span == 0)
        return 0;
    count_symbols(segment, shared);
    if (!is_noise(segment, shared)) {
        BlockCodes codes = build_codes(segment, shared);
        BlockLayout layout = measure_block(segment, &codes, shared);
        if (block_bytes(segment, &layout) < STORED_HEADER_BYTES + segment->plain.bytes) {
            write_block(segment, &codes, &layout, shared);
            return block_bytes(segment, &layout);
        }
    }
    return store_segment(segment);
}

// A chunk's work memory holds each segment's share of the checksum.
TEAM_FUNCTION AdlerSums *checksum_shares(const CodingTask *task, int64_t chunk) {
    return (AdlerSums *)task_work(task, chunk);
}

TEAM_FUNCTION void deflate_segments(const CodingTask *task, int64_t team, DeflateShared *shared) {
    uint32_t chunk = (uint32_t)team / (uint32_t)task->segment_count;
    uint32_t number = (uint32_t)team % (uint32_t)task->segment_count;
    uint32_t start = number * SEGMENT_BYTES, to_end = (uint32_t)task->chunk_bytes - start;
    DeflateSegment segment = {
        {task_plain(task, chunk) + start, (uint32_t)min_i64(SEGMENT_BYTES, to_end), start},
        match_distances(&task->coding),
        to_end,
        (uint32_t)min_i64(SEGMENT_BYTES, to_end),
        task_fragment_data(task, chunk, number + 1)};
    RepeatDistances distances = {segment.distances.near, segment.distances.far, DEFLATE_WINDOW};
    segment.distances.far =
        far_distance(&task->coding, &segment.plain, distances, THREADS, &shared->votes);
    uint32_t bytes = encode_segment(&segment, shared);
    EACH_THREAD(t, THREADS) {
        if (t == 0) {
            task_fragment(task, chunk, number + 1)->bytes = bytes;
            checksum_shares(task, chunk)[number] = checksum_reduce(shared->checksum);
        }
    }
}

TEAM_FUNCTION void write_framing(const CodingTask *task, int64_t chunk, int64_t fragment,
                                 uint32_t big_endian, uint32_t bytes) {
    for (uint32_t i = 0; i < bytes; i++)
        task_fragment_data(task, chunk, fragment)[i] = (uint8_t)(big_endian >> 8 * (bytes - 1 - i));
    task_fragment(task, chunk, fragment)->bytes = bytes;
}

// Writes zlib's wrapper: a header that says "deflate, 32 KiB window, fastest", and the checksum.
TEAM_FUNCTION void deflate_wrap(const CodingTask *task, int64_t chunk, AdlerSums *total) {
    EACH_THREAD(t, FRAMING_THREADS) {
        if (t == 0)
            total->bytes = total->weighted = 0;
    }
    EACH_THREAD(t, FRAMING_THREADS) {
        for (int64_t number = t; number < task->segment_count; number += FRAMING_THREADS)
            checksum_add(total, checksum_shares(task, chunk)[number]);
    }
    EACH_THREAD(t, FRAMING_THREADS) {
        if (t == 0) {
            write_framing(task, chunk, 0, 0x7801, 2);
            write_framing(task, chunk, task->segment_count + 1,
                          checksum_finish(*total, (uint32_t)task->chunk_bytes), 4);
        }
    }
}

CROWDED_TEAM_KERNEL(deflate_segments, DeflateShared, THREADS, one_team_a_segment, 4);
TEAM_KERNEL(deflate_wrap, AdlerSums, FRAMING_THREADS, one_team_a_chunk);

#ifndef __CUDACC__
static int64_t work_bytes(const ChunkCoding *coding) {
    return divide_up(coding_chunk_bytes(coding), SEGMENT_BYTES) * (int64_t)sizeof(AdlerSums);
}

const StreamEncoder gzip_encoder = {
    {KERNEL_deflate_segments, KERNEL_deflate_wrap}, SEGMENT_BYTES, FRAGMENT_BYTES, work_bytes};
const StreamEncoder gzip_member_encoder = {
    {KERNEL_deflate_segments, KERNEL_gzip_wrap}, SEGMENT_BYTES, FRAGMENT_BYTES, work_bytes};
#endif
