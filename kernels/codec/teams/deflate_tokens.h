// Turns the literals and runs of one strip into deflate's symbols, for the gzip encoder
// (deflate.c). A thread goes over its strip three times: to count the symbols, to add up their bits
// once the codes are known, and to write them. All of these functions are called within a phase.
#pragma once

#include "kernels/codec/teams/deflate_header.h"
#include "kernels/codec/teams/deflate_matches.h"

enum { SHORTEST_MATCH = 3, LONGEST_MATCH = 258, LONGEST_MATCH_SYMBOL = 285 };

// Lengths and distances are both coded like floats: the symbol holds the exponent and the leading
// `mantissa_bits`, and the lower bits follow as they are.
TEAM_FUNCTION DeflateToken float_like_token(uint32_t value, int mantissa_bits) {
    uint32_t extra_bits = highest_one(value | 1U << mantissa_bits) - mantissa_bits;
    DeflateToken token = {(extra_bits << mantissa_bits) + (value >> extra_bits),
                          value & ((1U << extra_bits) - 1), extra_bits};
    return token;
}

TEAM_FUNCTION DeflateToken distance_token(int distance) {
    return float_like_token(distance - 1, 1);
}

TEAM_FUNCTION DeflateToken length_token(uint32_t length) {
    DeflateToken token = float_like_token(length - SHORTEST_MATCH, 2);
    DeflateToken longest = {LONGEST_MATCH_SYMBOL, 0, 0};
    token.symbol += END_OF_BLOCK + 1;
    return length == LONGEST_MATCH ? longest : token;
}

// Takes the next match off a run. It never leaves a rest that is too short to be a match.
TEAM_FUNCTION DeflateToken run_take_match(uint32_t *left) {
    uint32_t length = *left <= LONGEST_MATCH                   ? *left
                      : *left < LONGEST_MATCH + SHORTEST_MATCH ? *left - SHORTEST_MATCH
                                                               : (uint32_t)LONGEST_MATCH;
    *left -= length;
    return length_token(length);
}

// Takes at once all but the last one or two matches off a run, and returns their number.
TEAM_FUNCTION uint32_t run_take_longest_matches(uint32_t *left) {
    uint32_t count = (*left - SHORTEST_MATCH) / LONGEST_MATCH;
    *left -= count * LONGEST_MATCH;
    return count;
}

// A strip's tokens, as masks of the bytes at which they start.
typedef struct {
    const PlainSegment *segment;
    const SegmentMatches *matches;
    int strip;
    uint64_t literals, runs, far_runs;
} StripTokens;

TEAM_FUNCTION StripTokens strip_tokens(const SegmentMatches *matches, const PlainSegment *segment,
                                       int strip) {
    uint64_t far_runs = strip_run_starts(&matches->far, strip);
    StripTokens tokens = {segment,
                          matches,
                          strip,
                          matches_literals(matches, segment, strip),
                          strip_run_starts(&matches->near, strip) | far_runs,
                          far_runs};
    return tokens;
}

TEAM_FUNCTION bool tokens_is_far(const StripTokens *tokens, int start) {
    return tokens->far_runs >> start & 1;
}

TEAM_FUNCTION uint32_t tokens_run_length(const StripTokens *tokens, int start) {
    const SegmentMatches *matches = tokens->matches;
    return run_length(tokens_is_far(tokens, start) ? &matches->far : &matches->near, tokens->strip,
                      start) +
           matches->overhang;
}

TEAM_FUNCTION void tokens_count(const StripTokens *tokens, uint32_t *counts) {
    strip_count_bytes(tokens->segment, tokens->strip, tokens->literals, counts);
    for (uint64_t runs = tokens->runs; runs; runs &= runs - 1) {
        uint32_t left = tokens_run_length(tokens, lowest_one(runs));
        if (left > LONGEST_MATCH)
            atomic_add(&counts[LONGEST_MATCH_SYMBOL], run_take_longest_matches(&left));
        while (left)
            atomic_add(&counts[run_take_match(&left).symbol], 1);
    }
}

// The codes of one block. A distance's code includes its extra bits.
typedef struct {
    const DeflateCode *literal;
    DeflateCode near, far;
} BlockCodes;

TEAM_FUNCTION uint32_t tokens_literal_bits(const StripTokens *tokens, const BlockCodes *codes) {
    uint32_t bits = 0;
    uint64_t literals = tokens->literals;
    for (int quarter = 0; literals; quarter++, literals >>= 16) {
        if (!(literals & 0xffff))
            continue;
        SixteenBytes bytes = strip_quarter(tokens->segment, tokens->strip, quarter);
        TEAM_UNROLL
        for (int i = 0; i < 16; i++)
            if (literals >> i & 1)
                bits += codes->literal[byte_of_sixteen(&bytes, i)].bits;
    }
    return bits;
}

TEAM_FUNCTION uint32_t tokens_bits(const StripTokens *tokens, const BlockCodes *codes) {
    uint32_t bits = tokens_literal_bits(tokens, codes);
    for (uint64_t runs = tokens->runs; runs; runs &= runs - 1) {
        int start = lowest_one(runs);
        uint32_t left = tokens_run_length(tokens, start);
        uint32_t distance_bits = tokens_is_far(tokens, start) ? codes->far.bits : codes->near.bits;
        if (left > LONGEST_MATCH)
            bits += run_take_longest_matches(&left) *
                    (codes->literal[LONGEST_MATCH_SYMBOL].bits + distance_bits);
        while (left) {
            DeflateToken token = run_take_match(&left);
            bits += codes->literal[token.symbol].bits + token.extra_bits + distance_bits;
        }
    }
    return bits;
}

TEAM_FUNCTION void tokens_write_run(const StripTokens *tokens, const BlockCodes *codes, int start,
                                    BitPacker *packer) {
    DeflateCode distance = tokens_is_far(tokens, start) ? codes->far : codes->near;
    uint32_t left = tokens_run_length(tokens, start);
    // Where the longest match is the commonest token, as in empty data, its bits are all zero.
    DeflateCode longest = codes->literal[LONGEST_MATCH_SYMBOL];
    if (left > LONGEST_MATCH && !(longest.value | distance.value))
        packer_put_zeros(packer, run_take_longest_matches(&left) * (longest.bits + distance.bits));
    while (left) {
        DeflateToken token = run_take_match(&left);
        DeflateCode code = codes->literal[token.symbol];
        packer_put(packer, code.value | token.extra << code.bits, code.bits + token.extra_bits);
        packer_put(packer, distance.value, distance.bits);
    }
}

// Writes the chosen ones of sixteen bytes, two at a time.
TEAM_FUNCTION void write_literals(const SixteenBytes *bytes, uint32_t chosen,
                                  const DeflateCode *codes, BitPacker *packer) {
    const DeflateCode nothing = {0, 0};
    TEAM_UNROLL
    for (int i = 0; i < 16; i += 2) {
        DeflateCode first = chosen >> i & 1 ? codes[byte_of_sixteen(bytes, i)] : nothing;
        DeflateCode second = chosen >> i & 2 ? codes[byte_of_sixteen(bytes, i + 1)] : nothing;
        packer_put(packer, first.value | (uint32_t)second.value << first.bits,
                   first.bits + second.bits);
    }
}

// Like byte_of_sixteen(), for an `i` that is not a constant. On the card, indexing by one would
// move the bytes from registers to slow memory.
TEAM_FUNCTION uint32_t select_byte(const SixteenBytes *bytes, int i) {
    uint32_t low = i & 4 ? bytes->word[1] : bytes->word[0];
    uint32_t high = i & 4 ? bytes->word[3] : bytes->word[2];
    return (i & 8 ? high : low) >> 8 * (i & 3) & 0xff;
}

TEAM_FUNCTION void tokens_write(const StripTokens *tokens, const BlockCodes *codes,
                                BitPacker *packer) {
    for (int quarter = 0; quarter < 4; quarter++) {
        uint32_t literals = tokens->literals >> 16 * quarter & 0xffff;
        uint32_t runs = tokens->runs >> 16 * quarter & 0xffff;
        if (!(literals | runs))
            continue;
        SixteenBytes bytes = strip_quarter(tokens->segment, tokens->strip, quarter);
        // Each turn writes the literals before a run, and the run. The threads of a warp so stay
        // in step. What follows the last run is left for below.
        for (; runs; runs &= runs - 1) {
            int start = lowest_one(runs);
            for (; literals & ((1U << start) - 1); literals &= literals - 1) {
                DeflateCode code = codes->literal[select_byte(&bytes, lowest_one(literals))];
                packer_put(packer, code.value, code.bits);
            }
            tokens_write_run(tokens, codes, 16 * quarter + start, packer);
        }
        if (literals)
            write_literals(&bytes, literals, codes->literal, packer);
    }
}
