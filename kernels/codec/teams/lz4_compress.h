// Compresses one LZ4 block of up to 8 KiB with one warp. It takes the best offer of a probe
// (lz4_matches.h), then the best that starts after that match, and so on, and writes each sequence.
#pragma once

#include "kernels/codec/teams/lz4_matches.h"

// How many bytes continue a length that starts in a token.
TEAM_FUNCTION uint32_t length_bytes(uint32_t length) {
    return (length + 255 - LZ4_CONTINUED) / 255;
}

TEAM_FUNCTION uint32_t length_byte(uint32_t length, uint32_t index) {
    uint32_t rest = length - LZ4_CONTINUED - 255 * index;
    return rest < 255 ? rest : 255;
}

TEAM_FUNCTION uint32_t token_half(uint32_t length) {
    return length < LZ4_CONTINUED ? length : (uint32_t)LZ4_CONTINUED;
}

// Writes the literals from `start` and then the match, if it has a distance. Returns the size.
TEAM_FUNCTION uint32_t write_sequence(const MatchSearch *search, uint32_t start, Lz4Match match,
                                      uint8_t *out) {
    const uint8_t *input = (const uint8_t *)search->input;
    uint32_t literals = match.start - start;
    uint32_t extra = match.distance ? match.end - match.start - LZ4_SHORTEST_MATCH : 0;
    uint32_t literals_at = 1 + length_bytes(literals), distance_at = literals_at + literals;
    uint32_t size = distance_at + (match.distance ? 2 + length_bytes(extra) : 0);
    uint32_t token = token_half(literals) << 4 | token_half(extra);
    EACH_THREAD(t, THREADS) {
        for (uint32_t i = t; i < size; i += THREADS) {
            uint32_t byte = i == 0 ? token : length_byte(literals, i - 1);
            if (i - literals_at < literals)
                byte = input[start + i - literals_at];
            byte = i - distance_at < 2 ? match.distance >> 8 * (i - distance_at) : byte;
            out[i] =
                (uint8_t)(i >= distance_at + 2 ? length_byte(extra, i - distance_at - 2) : byte);
        }
    }
    return size;
}

// One bit for each thread from this one on.
TEAM_FUNCTION uint32_t threads_from(uint32_t thread) {
    return thread < THREADS ? ~0U << thread : 0;
}

// The block is in `search->input`. Returns its stored size. The bytes are the same on every run.
TEAM_FUNCTION uint32_t compress_block(MatchSearch *search, uint32_t bytes, uint8_t *out) {
    search_start(search);
    uint32_t size = 0, written = 0;
    for (uint32_t first = 1; first + LZ4_MATCH_START_MARGIN <= bytes;) {
        probe(search, bytes, first);
        uint32_t thread = 0, skipped = 0;
        while (thread < THREADS && search->best_offer[thread] != NO_OFFER) {
            Lz4Match match = take_offer(search, bytes, first, search->best_offer[thread]);
            size += write_sequence(search, written, match, out + size);
            written = match.end;
            thread = match.end - first;
            skipped |= threads_from(match.start + 1 - first) & ~threads_from(thread);
        }
        remember_positions(search, bytes, first, skipped);
        first += thread > THREADS ? thread : (uint32_t)THREADS;
    }
    Lz4Match none = {bytes, bytes, 0};
    return size + write_sequence(search, written, none, out + size);
}
