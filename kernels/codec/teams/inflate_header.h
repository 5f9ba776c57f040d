// Reads the code lengths from the header of a Huffman block (RFC 1951, section 3.2.7).
//
// The lengths are a list that is itself Huffman coded, with the *precode*. One thread would take as
// long over that list as the team takes over the rest of a small block. So the team works out the
// *step* that would start at every bit, and from those the *leap* of several steps. One thread
// follows the few leaps, and then each leap's lengths are set by a thread of its own.
#pragma once

#include "kernels/codec/teams/inflate_codes.h"

enum {
    PRECODE_SYMBOLS = 19,
    REPEAT_PREVIOUS = 16,
    FEW_ZEROS = 17,
    MANY_ZEROS = 18,
    HEADER_WORDS = (32 + 14 + 3 * PRECODE_SYMBOLS + HEADER_POSITIONS + 14 * LEAP_STEPS) / 32 + 2
};

typedef struct {
    uint32_t litlen_count, length_count;
    uint32_t precode_start, precode_count, list_start; // The positions are in the window.
} HeaderSizes;

// The 3-bit lengths of the precode, as three words that have one bit of each symbol's length.
typedef struct {
    uint32_t plane[3];
} PrecodeLengths;

TEAM_FUNCTION PrecodeLengths read_precode(const InflateShared *shared, const HeaderSizes *sizes) {
    const uint8_t order[PRECODE_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                            11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint64_t fields = (uint64_t)peek_bits(shared->window, sizes->precode_start + 32) << 32 |
                      peek_bits(shared->window, sizes->precode_start);
    fields &= ~(~UINT64_C(0) << 3 * sizes->precode_count);
    PrecodeLengths lengths = {{0, 0, 0}};
    TEAM_UNROLL
    for (int i = 0; i < 3 * PRECODE_SYMBOLS; i++)
        lengths.plane[i % 3] |= (uint32_t)(fields >> i & 1) << order[i / 3];
    return lengths;
}

// Sets the table's entry for 7 bits of the stream. The precode must be complete.
TEAM_FUNCTION void fill_precode_entry(InflateShared *shared, const HeaderSizes *sizes, int bits) {
    PrecodeLengths lengths = read_precode(shared, sizes);
    uint32_t padded = mirror_bits(bits) >> 25, limit = 0;
    uint32_t own_length = 0, own_symbols = 0, rank = 0;
    TEAM_UNROLL
    for (uint32_t length = 1; length <= 7; length++) {
        uint32_t symbols = ~0U;
        TEAM_UNROLL
        for (int bit = 0; bit < 3; bit++)
            symbols &= length >> bit & 1 ? lengths.plane[bit] : ~lengths.plane[bit];
        if (padded >= limit) {
            own_length = length;
            own_symbols = symbols;
            rank = (padded - limit) >> (7 - length);
        }
        limit += ones_in(symbols) << (7 - length);
    }
    if (limit != 128) {
        atomic_or(&shared->is_corrupt, 1);
        return;
    }
    for (; rank > 0; rank--)
        own_symbols &= own_symbols - 1;
    uint32_t symbol = lowest_one(own_symbols);
    shared->header.precode_table[bits] = (uint8_t)(own_length << 5 | symbol);
}

TEAM_FUNCTION HeaderStep read_step(const InflateShared *shared, uint32_t position) {
    uint32_t bits = peek_bits(shared->window, position);
    uint32_t entry = shared->header.precode_table[bits % 128], symbol = entry % 32;
    uint32_t extra = symbol < REPEAT_PREVIOUS ? 0 : symbol == MANY_ZEROS ? 7 : symbol - 14;
    uint32_t least = symbol < REPEAT_PREVIOUS ? 1 : symbol == MANY_ZEROS ? 11 : 3;
    HeaderStep step = {(uint8_t)(entry / 32 + extra), (uint8_t)(symbol >= FEW_ZEROS ? 0 : symbol),
                       (uint16_t)(least + low_bits(bits >> entry / 32, extra))};
    return step;
}

TEAM_FUNCTION HeaderPlace place_after(HeaderPlace place, HeaderStep step) {
    place.position += step.bits;
    place.count += step.count;
    place.last_length = step.last_length == REPEAT_PREVIOUS ? place.last_length : step.last_length;
    return place;
}

TEAM_FUNCTION HeaderStep leap_from(const HeaderWork *work, uint32_t position) {
    HeaderPlace place = {(uint16_t)position, 0, REPEAT_PREVIOUS};
    TEAM_UNROLL
    for (int i = 0; i < LEAP_STEPS; i++)
        place = place_after(place, work->step[place.position]);
    HeaderStep leap = {(uint8_t)(place.position - position), (uint8_t)place.last_length,
                       place.count};
    return leap;
}

TEAM_FUNCTION void follow_leaps(HeaderWork *work, const HeaderSizes *sizes) {
    HeaderPlace place = {0, 0, REPEAT_PREVIOUS};
    uint32_t count = 0;
    for (; place.count < sizes->length_count;
         place = place_after(place, work->leap[place.position]))
        work->leap_start[count++] = place;
    work->leap_count = count;
}

// Sets the lengths of one step of one leap.
TEAM_FUNCTION void apply_step(InflateShared *shared, const HeaderSizes *sizes, int leap, int step) {
    HeaderWork *work = &shared->header;
    HeaderPlace from = work->leap_start[leap];
    for (int i = 0; i < step; i++)
        from = place_after(from, work->step[from.position]);
    if (from.count >= sizes->length_count)
        return;
    HeaderPlace to = place_after(from, work->step[from.position]);
    if (to.count > sizes->length_count || to.last_length == REPEAT_PREVIOUS) {
        atomic_or(&shared->is_corrupt, 1);
        return;
    }
    for (uint32_t i = from.count; i < to.count && to.last_length > 0; i++)
        set_code_length(work,
                        i < sizes->litlen_count ? i : i - sizes->litlen_count + LITLEN_SYMBOLS,
                        to.last_length);
    if (to.count == sizes->length_count)
        work->list_bits = to.position;
}

TEAM_FUNCTION void read_length_list(InflateShared *shared, const HeaderSizes *sizes) {
    HeaderWork *work = &shared->header;
    EACH_THREAD(t, THREADS) {
        for (int i = t; i < COUNT_OF(work->step); i += THREADS)
            work->step[i] = read_step(shared, sizes->list_start + i);
    }
    EACH_THREAD(t, THREADS) {
        for (int i = t; i < HEADER_POSITIONS; i += THREADS)
            work->leap[i] = leap_from(work, i);
    }
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            follow_leaps(work, sizes);
    }
    EACH_THREAD(t, THREADS) {
        if ((uint32_t)t < work->leap_count * LEAP_STEPS)
            apply_step(shared, sizes, t / LEAP_STEPS, t % LEAP_STEPS);
    }
}

// Reads the header that follows a dynamic block's type, and builds its codes.
TEAM_FUNCTION bool load_dynamic_codes(Inflater *in, InflateShared *shared) {
    in->has_fixed_codes = false;
    EACH_THREAD(t, THREADS) {
        stage_window(in, shared, t, HEADER_WORDS);
        clear_code_lengths(&shared->header, t);
    }
    uint32_t start = in->position % 32, fields = peek_bits(shared->window, start);
    uint32_t litlen_count = 257 + fields % 32, distance_count = 1 + fields / 32 % 32;
    uint32_t precode_count = 4 + fields / 1024 % 16;
    if (litlen_count > USED_LITLEN_SYMBOLS || distance_count > USED_DISTANCE_SYMBOLS)
        return false;
    HeaderSizes sizes = {litlen_count, litlen_count + distance_count, start + 14, precode_count,
                         start + 14 + 3 * precode_count};
    EACH_THREAD(t, THREADS) {
        if (t < COUNT_OF(shared->header.precode_table))
            fill_precode_entry(shared, &sizes, t);
    }
    if (shared->is_corrupt)
        return false;
    read_length_list(shared, &sizes);
    if (shared->is_corrupt)
        return false;
    in->position += sizes.list_start - start + shared->header.list_bits;
    return build_codes(shared);
}

TEAM_FUNCTION bool load_fixed_codes(Inflater *in, InflateShared *shared) {
    if (in->has_fixed_codes)
        return true;
    in->has_fixed_codes = true;
    EACH_THREAD(t, THREADS) {
        clear_code_lengths(&shared->header, t);
    }
    EACH_THREAD(t, THREADS) {
        uint32_t length = t < 144 ? 8 : t < 256 ? 9 : t < 280 ? 7 : t < LITLEN_SYMBOLS ? 8 : 5;
        if (t < ALL_SYMBOLS)
            set_code_length(&shared->header, t, length);
    }
    return build_codes(shared);
}
