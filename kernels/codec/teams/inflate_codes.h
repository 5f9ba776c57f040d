// Builds a block's lookup tables from its code lengths, and reads tokens with them.
#pragma once

#include "kernels/codec/teams/inflate_state.h"

// An entry of a table has 16 bits. The low 4 are the length of the codeword. Above them are:
// - for a literal or a length: 3 bits that count the extra bits, the flag NOT_LITERAL, and a byte
//   that is the literal, or the least length less 3;
// - for a distance: 4 bits that count the extra bits, and a byte that, shifted left by that count,
//   is the least distance less 1.
// An entry of 0 says that the codeword is too long for the table.
enum {
    NOT_LITERAL = 0x80,
    STOP_ENTRY = NOT_LITERAL | 0x70, // No symbol has so many extra bits, in either code.
    INVALID_ENTRY = STOP_ENTRY | 0x100,
    END_OF_BLOCK = 256,
    USED_LITLEN_SYMBOLS = 286,
    USED_DISTANCE_SYMBOLS = 30
};

TEAM_FUNCTION uint32_t litlen_entry(uint32_t symbol) {
    if (symbol < END_OF_BLOCK)
        return symbol << 8;
    if (symbol == END_OF_BLOCK || symbol >= USED_LITLEN_SYMBOLS)
        return symbol == END_OF_BLOCK ? STOP_ENTRY : INVALID_ENTRY;
    uint32_t slot = symbol - 257, extra = slot < 8 || slot == 28 ? 0 : slot / 4 - 1;
    uint32_t least = slot < 8 ? slot : slot == 28 ? 255 : (4 + slot % 4) << extra;
    return least << 8 | NOT_LITERAL | extra << 4;
}

TEAM_FUNCTION uint32_t distance_entry(uint32_t symbol) {
    if (symbol >= USED_DISTANCE_SYMBOLS)
        return INVALID_ENTRY;
    return symbol < 4 ? symbol << 8 : (2 + symbol % 2) << 8 | (symbol / 2 - 1) << 4;
}

// The entry of the codeword that `bits` start with, found without a table by bisection.
TEAM_FUNCTION uint32_t search_code(const BlockTables *codes, int code, uint32_t bits) {
    const CanonicalCode *canonical = &codes->canonical[code];
    uint32_t padded = mirror_bits(bits) >> (32 - LONGEST_CODE), length = 0;
    TEAM_UNROLL
    for (uint32_t step = 8; step > 0; step /= 2)
        length += padded >= canonical->limit[length + step] ? step : 0;
    if (++length > LONGEST_CODE)
        return INVALID_ENTRY | 1;
    return codes->sorted[canonical->offset[length] + (int)(padded >> (LONGEST_CODE - length))];
}

// How many symbols of a code have that length and come before `symbol`, counted over both codes.
TEAM_FUNCTION uint32_t rank_in_length(const HeaderWork *work, int code, uint32_t length,
                                      uint32_t symbol) {
    uint32_t rank = 0;
    TEAM_UNROLL
    for (uint32_t word = 0; word < ALL_SYMBOLS / 32; word++) {
        uint32_t set = work->symbols_of_length[length][word];
        bool counts = word <= symbol / 32 && (word >= LITLEN_SYMBOLS / 32) == code;
        rank += counts ? ones_in(word < symbol / 32 ? set : low_bits(set, symbol % 32)) : 0;
    }
    return rank;
}

// Like zlib, this takes an incomplete code only if it is empty or has a single codeword of one bit.
TEAM_FUNCTION void place_length(InflateShared *shared, int code, uint32_t length) {
    HeaderWork *work = &shared->header;
    uint32_t limit = 0, before = 0, count = work->count_of_length[code][length];
    TEAM_UNROLL
    for (uint32_t shorter = 1; shorter < LONGEST_CODE; shorter++) {
        uint32_t others = shorter < length ? work->count_of_length[code][shorter] : 0;
        limit += others << (LONGEST_CODE - shorter);
        before += others;
    }
    uint32_t first = before + (code == DISTANCE_CODE ? LITLEN_SYMBOLS : 0);
    CanonicalCode *canonical = &shared->codes.canonical[code];
    work->first_of_length[code][length] = (uint16_t)first;
    canonical->offset[length] = (int)first - (int)(limit >> (LONGEST_CODE - length));
    canonical->limit[length] = limit += count << (LONGEST_CODE - length);
    bool is_trivial = before + count <= 1 && before + count == work->count_of_length[code][1];
    if (length == LONGEST_CODE && limit != 1 << LONGEST_CODE && !is_trivial)
        atomic_or(&shared->is_corrupt, 1);
}

TEAM_FUNCTION void fill_table(BlockTables *codes, int code, uint16_t *table, uint32_t bits, int t) {
    TEAM_UNROLL
    for (uint32_t k = 0; k < (1U << bits) / THREADS; k++) {
        uint32_t entry = search_code(codes, code, t + k * THREADS);
        table[t + k * THREADS] = (uint16_t)(entry % 16 <= bits ? entry : 0);
    }
}

// Thread t's share of what must be done a phase before the code lengths are set.
TEAM_FUNCTION void clear_code_lengths(HeaderWork *work, int t) {
    if (t < ALL_SYMBOLS)
        work->length[t] = 0;
    if (t < (LONGEST_CODE + 1) * ALL_SYMBOLS / 32)
        work->symbols_of_length[t % (LONGEST_CODE + 1)][t / (LONGEST_CODE + 1)] = 0;
}

TEAM_FUNCTION void set_code_length(HeaderWork *work, uint32_t symbol, uint32_t length) {
    work->length[symbol] = (uint8_t)length;
    atomic_or(&work->symbols_of_length[length][symbol / 32], 1U << symbol % 32);
}

// Returns false if the code lengths do not make two valid codes.
TEAM_FUNCTION bool build_codes(InflateShared *shared) {
    HeaderWork *work = &shared->header;
    BlockTables *codes = &shared->codes;
    EACH_THREAD(t, THREADS) {
        if (t < BLOCK_CODES * 16)
            work->count_of_length[t / 16][t % 16] =
                (uint16_t)rank_in_length(work, t / 16, t % 16, ALL_SYMBOLS);
    }
    EACH_THREAD(t, THREADS) {
        if (t < BLOCK_CODES * 16 && t % 16 > 0)
            place_length(shared, t / 16, t % 16);
    }
    if (shared->is_corrupt)
        return false;
    EACH_THREAD(t, THREADS) {
        uint32_t length = t < ALL_SYMBOLS ? work->length[t] : 0;
        if (length == 0)
            continue;
        int code = t >= LITLEN_SYMBOLS;
        uint32_t entry = code ? distance_entry(t - LITLEN_SYMBOLS) : litlen_entry(t);
        codes->sorted[work->first_of_length[code][length] + rank_in_length(work, code, length, t)] =
            (uint16_t)(entry | length);
    }
    EACH_THREAD(t, THREADS) {
        fill_table(codes, LITLEN_CODE, codes->litlen_table, LITLEN_TABLE_BITS, t);
        fill_table(codes, DISTANCE_CODE, codes->distance_table, DISTANCE_TABLE_BITS, t);
    }
    return true;
}

// A *stop* is a token of no bytes: the end of the block, or bits that mean nothing.
typedef struct {
    uint32_t bits, bytes;
    uint32_t value; // The literal, the distance, or whether the stop is invalid.
} Token;

// Any bits give a token, of 1 to LONGEST_TOKEN bits. The position is in the window.
TEAM_FUNCTION Token read_token(const InflateShared *shared, uint32_t position) {
    const BlockTables *codes = &shared->codes;
    uint32_t bits = peek_bits(shared->window, position);
    uint32_t entry = codes->litlen_table[low_bits(bits, LITLEN_TABLE_BITS)];
    if (entry == 0)
        entry = search_code(codes, LITLEN_CODE, bits);
    Token token = {entry % 16, 1, entry >> 8};
    if (!(entry & NOT_LITERAL))
        return token;
    token.bytes = 0;
    if ((entry & STOP_ENTRY) == STOP_ENTRY)
        return token;
    uint32_t extra = entry >> 4 & 7;
    uint32_t length = 3 + token.value + low_bits(bits >> token.bits, extra);
    token.bits += extra;

    bits = peek_bits(shared->window, position + token.bits);
    entry = codes->distance_table[low_bits(bits, DISTANCE_TABLE_BITS)];
    if (entry == 0)
        entry = search_code(codes, DISTANCE_CODE, bits);
    extra = entry >> 4 & 15;
    token.bits += entry % 16 + extra;
    token.bytes = extra == 15 ? 0 : length;
    token.value = 1 + (entry >> 8 << extra) + low_bits(bits >> entry % 16, extra);
    return token;
}
