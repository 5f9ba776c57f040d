// What the parts of the gzip decoder (inflate.c) have in common: the team's shared memory,
// and its place in the stream. The shared memory stays within the 64 KiB that every GPU offers.
#pragma once

#include "kernels/codec/teams/bit_counts.h"
#include "kernels/codec/teams/crc32.h"

enum {
    THREADS = 512,

    // From RFC 1951. A *token* is a literal, a match with its distance, or the end of a block.
    LONGEST_CODE = 15,
    LONGEST_TOKEN = 48,
    LITLEN_SYMBOLS = 288,
    DISTANCE_SYMBOLS = 32,
    ALL_SYMBOLS = LITLEN_SYMBOLS + DISTANCE_SYMBOLS,

    LITLEN_TABLE_BITS = 11,
    DISTANCE_TABLE_BITS = 9,

    // A block's header lists 316 code lengths at most, each in 7 bits at most.
    HEADER_POSITIONS = 316 * 7,
    LEAP_STEPS = 8,
    MOST_LEAPS = ALL_SYMBOLS / LEAP_STEPS,

    MOST_SPAN_WORDS = 9,
    // The first token starts within a word, and the last one ends beyond its span.
    WINDOW_SLACK_WORDS = 4,
    MOST_ROUNDS = 16,
    RING_POSITIONS = 64,
    GROUP_SPANS = 32,
    SPAN_GROUPS = THREADS / GROUP_SPANS,

    TILE_BYTES = 16 << 10,
    STRETCH_BYTES = 16 * TILE_BYTES
};

// A canonical Huffman code. Both arrays are indexed by a codeword's length.
typedef struct {
    // Codewords of up to that length are below this, if they are padded to LONGEST_CODE bits.
    uint32_t limit[LONGEST_CODE + 1];
    // Added to a codeword, this gives its place in `sorted`.
    int32_t offset[LONGEST_CODE + 1];
} CanonicalCode;

enum { LITLEN_CODE, DISTANCE_CODE, BLOCK_CODES };

// The two codes of the current block. inflate_codes.h describes the entries of the last three
// arrays.
typedef struct {
    CanonicalCode canonical[BLOCK_CODES];
    uint16_t sorted[ALL_SYMBOLS];
    uint16_t litlen_table[1 << LITLEN_TABLE_BITS];
    uint16_t distance_table[1 << DISTANCE_TABLE_BITS];
} BlockTables;

// One or more symbols of the list of code lengths in a block's header.
typedef struct __attribute__((aligned(4))) {
    uint8_t bits;
    uint8_t last_length; // The last length that they state, or REPEAT_PREVIOUS if they state none.
    uint16_t count;      // How many lengths they stand for.
} HeaderStep;

typedef struct {
    uint16_t position, count, last_length;
} HeaderPlace;

// Needed only while a block's header is read and its codes are built.
typedef struct {
    uint8_t precode_table[128]; // A symbol in the low 5 bits, and its codeword's length above.
    HeaderStep step[HEADER_POSITIONS + 14 * LEAP_STEPS], leap[HEADER_POSITIONS];
    HeaderPlace leap_start[MOST_LEAPS];
    uint32_t leap_count, list_bits;
    uint8_t length[ALL_SYMBOLS]; // Distance symbols follow the others.
    uint32_t symbols_of_length[LONGEST_CODE + 1][ALL_SYMBOLS / 32]; // A bit for each symbol.
    uint16_t count_of_length[BLOCK_CODES][LONGEST_CODE + 1];
    uint16_t first_of_length[BLOCK_CODES][LONGEST_CODE + 1]; // A place in `sorted`.
} HeaderWork;

// Needed only while every entry of every span is tried. ring_exit() indexes the rings.
typedef struct {
    uint8_t rings[RING_POSITIONS / 4][THREADS][4];
    uint8_t group_exit[SPAN_GROUPS][LONGEST_TOKEN];
} ExitWork;

// The outcome of a round in which each span compares its entry with its neighbour's exit.
typedef struct {
    uint32_t first_unsettled, first_stopped, unsettled_count;
} RoundTally;

// What each thread knows of its span. inflate_spans.h explains the words.
typedef struct {
    uint32_t output[THREADS]; // First how many bytes it yields, and then where the next one goes.
    uint16_t stop[THREADS];   // The bit after its first stop, or 0. It may have STOP_IS_INVALID.
    uint16_t resume[THREADS]; // The bit at which its next token starts, while cells are marked.
    uint8_t entry[THREADS], exit[THREADS];
    bool is_measured[THREADS];
    RoundTally tally[MOST_ROUNDS + 1];
} Spans;

typedef struct {
    union {
        HeaderWork header;
        ExitWork exits;
        CrcShared crc;
        uint16_t cell[TILE_BYTES] __attribute__((aligned(16)));
    };
    uint32_t window[THREADS * MOST_SPAN_WORDS + WINDOW_SLACK_WORDS]; // A part of the stream.
    BlockTables codes;
    Spans spans;
    uint32_t is_corrupt, has_matches, unresolved_phases;
} InflateShared;

// Every thread has its own copy of this, and all copies are equal. Positions in the stream are in
// bits, counted from the aligned word in which it starts.
typedef struct {
    const AliasedU32 *words;
    uint32_t position, end; // The checksum must start at `end` or before.
    uint8_t *plain;
    uint16_t *marks; // Device memory for the cells of one stretch (inflate_tile.h).
    uint32_t written, plain_bytes;
    uint32_t usual_block_bits; // A guess at the size of the next Huffman block, or 0.
    bool has_fixed_codes;      // Whether those are the codes in shared memory.
} Inflater;

// The 32 bits from a position on.
TEAM_FUNCTION uint32_t peek_bits(const AliasedU32 *words, uint32_t position) {
    uint64_t pair = (uint64_t)words[position / 32 + 1] << 32 | words[position / 32];
    return (uint32_t)(pair >> position % 32);
}

TEAM_FUNCTION uint32_t low_bits(uint32_t word, uint32_t count) {
    return word & ~(~0U << count);
}

TEAM_FUNCTION uint32_t smaller_u32(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

// Thread t's share of copying words to the window, from the one that holds the current position.
// Zeros stand for whatever lies beyond the stream.
TEAM_FUNCTION void stage_window(const Inflater *in, InflateShared *shared, int t, uint32_t count) {
    uint32_t first = in->position / 32, held[MOST_SPAN_WORDS + 1];
    TEAM_UNROLL
    for (uint32_t k = 0; k <= MOST_SPAN_WORDS; k++) {
        uint32_t i = t + k * THREADS;
        held[k] = i < count && first + i <= in->end / 32 ? in->words[first + i] : 0;
    }
    TEAM_UNROLL
    for (uint32_t k = 0; k <= MOST_SPAN_WORDS; k++)
        if (t + k * THREADS < count)
            shared->window[t + k * THREADS] = held[k];
}
