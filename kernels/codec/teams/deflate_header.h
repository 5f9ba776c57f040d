// Makes the Huffman codes of a dynamic block, and the header that describes them (RFC 1951, 3.2.7),
// for the gzip encoder (deflate.c).
//
// The header lists the lengths of all codes. Repeats in that list are shortened by three special
// symbols, and the result is Huffman coded in turn. Thread t of the team looks after entry t.
#pragma once

#include "kernels/codec/teams/bit_packing.h"
#include "kernels/codec/teams/huffman_lengths.h"

enum {
    END_OF_BLOCK = 256,
    LITERAL_SYMBOLS = 286, // Bytes, the end of the block, and lengths of matches.
    MOST_ENTRIES = 320,
    ENTRY_SYMBOLS = 19,
    REPEAT_PREVIOUS = 16,
    REPEAT_FEW_ZEROS = 17,
    REPEAT_MANY_ZEROS = 18
};

// Bits as they go into the stream.
typedef struct __attribute__((aligned(4))) {
    uint16_t value, bits;
} DeflateCode;

// A symbol, and the bits that follow its code.
typedef struct {
    uint32_t symbol, extra, extra_bits;
} DeflateToken;

// It lives in shared memory.
typedef struct {
    uint8_t entry[MOST_ENTRIES]; // The lengths of the literal codes, then of the distance codes.
    uint32_t literal_entries, distance_entries;
    uint32_t
        changes[MOST_ENTRIES / 32]; // The entries that differ from the one before, and the end.
    uint32_t entry_counts[ENTRY_SYMBOLS];
    uint8_t entry_lengths[ENTRY_SYMBOLS];
    DeflateCode entry_codes[ENTRY_SYMBOLS];
    uint32_t listed_lengths;          // How many of `entry_lengths` the header gives.
    DeflateCode packed[MOST_ENTRIES]; // What each entry becomes, which may be nothing.
} BlockHeader;

// The order in which a header gives the lengths of the entries' own codes.
TEAM_CONSTANT uint8_t LISTING_ORDER[ENTRY_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                      11, 4,  12, 3, 13, 2, 14, 1, 15};

// The canonical code of a symbol, once the builder has found the lengths.
TEAM_FUNCTION DeflateCode canonical_code(const HuffmanBuilder *builder, int symbol, int length) {
    DeflateCode code = {0, (uint16_t)length};
    if (length == 0)
        return code;
    uint32_t first = 0;
    for (int shorter = 1; shorter < length; shorter++)
        first = 2 * (first + builder->length_count[shorter]);
    code.value = (uint16_t)(mirror_bits(first + huffman_rank_in_length(builder, symbol, length)) >>
                            (32 - length));
    return code;
}

// Builds the literal codes, and lists their lengths. Two distance symbols get codes of one bit.
TEAM_FUNCTION void header_list_entries(BlockHeader *header, HuffmanBuilder *builder,
                                       const uint32_t *counts, const uint32_t distance_symbols[2],
                                       DeflateCode *codes, int threads) {
    (void)huffman_build_lengths(builder, counts, LITERAL_SYMBOLS, HUFFMAN_LONGEST, header->entry,
                                threads);
    EACH_THREAD(t, threads) {
        if (t < LITERAL_SYMBOLS)
            codes[t] = canonical_code(builder, t, header->entry[t]);
        if (t < MOST_ENTRIES / 32)
            header->changes[t] = 0;
        if (t < ENTRY_SYMBOLS)
            header->entry_counts[t] = 0;
        if (t == 0) {
            uint32_t last_word = 0;
            for (int length = 1; length <= HUFFMAN_LONGEST; length++)
                last_word |= builder->of_length[length][END_OF_BLOCK / 32];
            header->literal_entries = END_OF_BLOCK + highest_one(last_word) + 1;
            header->distance_entries = distance_symbols[1] + 1;
            header->listed_lengths = 4;
        }
    }
    EACH_THREAD(t, threads) {
        if (t < (int)header->distance_entries)
            header->entry[header->literal_entries + t] =
                t == (int)distance_symbols[0] || t == (int)distance_symbols[1];
    }
}

// The token of an entry. It has no symbol (ENTRY_SYMBOLS) if an earlier repeat stands for it.
TEAM_FUNCTION DeflateToken header_token(const BlockHeader *header, int entry) {
    int start = entry, end = entry + 1;
    while (!(header->changes[start / 32] << (31 - start % 32)))
        start = start / 32 * 32 - 1;
    start -= 31 - highest_one(header->changes[start / 32] << (31 - start % 32));
    end = next_in_set(header->changes, end);

    // A length other than zero must be given once before it can be repeated.
    uint32_t length = header->entry[entry];
    int most = length ? 6 : 138, within = entry - start - (length != 0);
    int place = length ? within % 6 : within % 138, left = end - (entry - place);
    uint32_t repeats = left < most ? left : most;
    DeflateToken plain = {length, 0, 0}, nothing = {ENTRY_SYMBOLS, 0, 0};
    DeflateToken previous = {REPEAT_PREVIOUS, repeats - 3, 2};
    DeflateToken few = {REPEAT_FEW_ZEROS, repeats - 3, 3};
    DeflateToken many = {REPEAT_MANY_ZEROS, repeats - 11, 7};
    if (within < 0 || repeats < 3)
        return plain;
    return place > 0 ? nothing : length ? previous : repeats < 11 ? few : many;
}

// Codes the listed entries. At least two symbols always occur, so their code is complete, as zlib
// demands.
TEAM_FUNCTION void header_pack_entries(BlockHeader *header, HuffmanBuilder *builder, int threads) {
    int entries = (int)(header->literal_entries + header->distance_entries);
    EACH_THREAD(t, threads) {
        if (t == 0 || t == entries || (t < entries && header->entry[t] != header->entry[t - 1]))
            atomic_or(&header->changes[t / 32], 1U << t % 32);
    }
    EACH_THREAD(t, threads) {
        uint32_t symbol = t < entries ? header_token(header, t).symbol : (uint32_t)ENTRY_SYMBOLS;
        if (symbol < ENTRY_SYMBOLS)
            atomic_add(&header->entry_counts[symbol], 1);
    }
    (void)huffman_build_lengths(builder, header->entry_counts, ENTRY_SYMBOLS, 7,
                                header->entry_lengths, threads);
    EACH_THREAD(t, threads) {
        if (t >= ENTRY_SYMBOLS)
            continue;
        header->entry_codes[t] = canonical_code(builder, t, header->entry_lengths[t]);
        if (header->entry_lengths[LISTING_ORDER[t]])
            atomic_max(&header->listed_lengths, t + 1);
    }
    EACH_THREAD(t, threads) {
        if (t >= MOST_ENTRIES)
            continue;
        DeflateCode packed = {0, 0};
        DeflateToken token = {ENTRY_SYMBOLS, 0, 0};
        if (t < entries)
            token = header_token(header, t);
        if (token.symbol < ENTRY_SYMBOLS) {
            DeflateCode code = header->entry_codes[token.symbol];
            packed.value = (uint16_t)(code.value | token.extra << code.bits);
            packed.bits = (uint16_t)(code.bits + token.extra_bits);
        }
        header->packed[t] = packed;
    }
}

// The bits that come before the entries.
TEAM_FUNCTION uint32_t header_preamble_bits(const BlockHeader *header) {
    return 17 + 3 * header->listed_lengths;
}

TEAM_FUNCTION uint32_t header_entry_bits(const BlockHeader *header, int thread) {
    return thread < MOST_ENTRIES ? header->packed[thread].bits : 0;
}

TEAM_FUNCTION void bits_put_at(uint32_t *words, uint32_t place, uint32_t value, uint32_t bits) {
    BitPacker packer = packer_at(words, place);
    packer_put(&packer, value, bits);
    packer_finish(&packer);
}

// Called within a phase. `before` is the sum of header_entry_bits() of the threads before.
TEAM_FUNCTION void header_write(const BlockHeader *header, bool is_last, int thread,
                                uint32_t before, uint32_t *words) {
    enum { DYNAMIC_BLOCK = 2 };
    if (thread == 0)
        bits_put_at(words, 0,
                    is_last | DYNAMIC_BLOCK << 1 | (header->literal_entries - 257) << 3 |
                        (header->distance_entries - 1) << 8 | (header->listed_lengths - 4) << 13,
                    17);
    if (thread < (int)header->listed_lengths)
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): at most 19 are listed.
        bits_put_at(words, 17 + 3 * thread, header->entry_lengths[LISTING_ORDER[thread]], 3);
    if (thread < MOST_ENTRIES)
        bits_put_at(words, header_preamble_bits(header) + before, header->packed[thread].value,
                    header->packed[thread].bits);
}
