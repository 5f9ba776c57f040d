// Compresses one LZ4 block of up to 8 KiB, which lies in shared memory. The team is one warp, since
// a batch has thousands of blocks and each sequence depends on the one before.
//
// The threads try the next 32 positions at once. Each looks up where its four bytes were last seen
// before those positions, and where they are first seen among them. The second finds runs and short
// periods. The best match is then extended by the whole team, and written.
#pragma once

#include "kernels/codec/teams/bit_counts.h"
#include "kernels/codec/teams/lz4_format.h"
#include "kernels/codec/teams/lz4_framing.h"

enum {
    THREADS = 32,
    HASH_BITS = 10,
    NEAR_HASH_BITS = 8,
    // Matches are compared by up to this many of their bytes.
    PROBED_BYTES = 16,
    // A match that starts a byte later is preferred if it is longer by more than this.
    LITERAL_PRICE = 2,
    // An *offer* packs a match's price, its thread and its source, so that the least is the best.
    SOURCE_BITS = 13,
    THREAD_BITS = 5,
    NO_OFFER = INT32_MAX
};

typedef struct {
    __attribute__((aligned(16))) uint8_t input[USUAL_BLOCK_BYTES + 16]; // Words are read past it.
    uint32_t last_seen[1 << HASH_BITS];
    // An entry packs the first position that the team tries, and the number of threads after the
    // one that made it. The greatest is then the newest try's earliest thread, so none is ever
    // cleared.
    uint32_t first_seen[1 << NEAR_HASH_BITS];
    uint32_t best_offer, match_end;
} Lz4Compression;

typedef struct {
    uint32_t start, end, distance;
} Lz4Match;

TEAM_FUNCTION uint32_t hash_at(const Lz4Compression *shared, uint32_t position, int bits) {
    return load_unaligned_u32(shared->input + position) * 0x9e3779b1U >> (32 - bits);
}

// Thread t enters the position before its own, so that a run is found at its second byte.
TEAM_FUNCTION void note_near_sources(Lz4Compression *shared, uint32_t first, uint32_t last_start) {
    EACH_THREAD(t, THREADS) {
        if (first + t <= last_start)
            atomic_max(&shared->first_seen[hash_at(shared, first + t - 1, NEAR_HASH_BITS)],
                       first * THREADS + (THREADS - 1 - t));
    }
}

// Any earlier position will do if nothing is known, since bytes are compared before they are used.
TEAM_FUNCTION uint32_t near_source(const Lz4Compression *shared, uint32_t start) {
    uint32_t entry = shared->first_seen[hash_at(shared, start, NEAR_HASH_BITS)];
    uint32_t source = entry / THREADS + (THREADS - 1 - entry % THREADS) - 1;
    return source < start ? source : start - 1;
}

// The first position from `start` whose byte differs from the one `distance` before, or else `end`.
TEAM_FUNCTION uint32_t first_difference(const uint8_t *input, uint32_t start, uint32_t end,
                                        uint32_t distance) {
    for (uint32_t at = start; at < end; at += 4) {
        uint32_t differing =
            load_unaligned_u32(input + at) ^ load_unaligned_u32(input + (at - distance));
        if (differing) {
            at += (uint32_t)lowest_one(differing) / 8;
            return at < end ? at : end;
        }
    }
    return end;
}

TEAM_FUNCTION uint32_t make_offer(const uint8_t *input, uint32_t last_end, uint32_t thread,
                                  uint32_t start, uint32_t source) {
    uint32_t end = start + PROBED_BYTES < last_end ? start + PROBED_BYTES : last_end;
    uint32_t length = first_difference(input, start, end, start - source) - start;
    uint32_t price = LITERAL_PRICE * thread + PROBED_BYTES - length;
    return length < LZ4_SHORTEST_MATCH ? (uint32_t)NO_OFFER
                                       : (price << THREAD_BITS | thread) << SOURCE_BITS | source;
}

// Gives the start of the best match at the positions from `first`, or one with no distance.
TEAM_FUNCTION Lz4Match choose_match(Lz4Compression *shared, uint32_t bytes, uint32_t first) {
    uint32_t last_start = bytes - LZ4_MATCH_START_MARGIN, last_end = bytes - LZ4_MATCH_END_MARGIN;
    note_near_sources(shared, first, last_start);
    EACH_THREAD(t, THREADS) {
        uint32_t start = first + t, offer = NO_OFFER;
        if (start <= last_start) {
            uint32_t near =
                make_offer(shared->input, last_end, t, start, near_source(shared, start));
            offer = make_offer(shared->input, last_end, t, start,
                               shared->last_seen[hash_at(shared, start, HASH_BITS)]);
            offer = near < offer ? near : offer;
        }
        atomic_min(&shared->best_offer, offer);
    }
    uint32_t offer = shared->best_offer;
    uint32_t thread = offer == NO_OFFER ? THREADS - 1 : (offer >> SOURCE_BITS) % THREADS;
    team_wait();
    EACH_THREAD(t, THREADS) {
        if ((uint32_t)t <= thread && first + t <= last_start)
            atomic_max(&shared->last_seen[hash_at(shared, first + t, HASH_BITS)], first + t);
        if (t == 0) {
            shared->best_offer = NO_OFFER;
            shared->match_end = last_end;
        }
    }
    Lz4Match match = {first + thread, 0, 0};
    if (offer != NO_OFFER)
        match.distance = match.start - offer % (1 << SOURCE_BITS);
    return match;
}

TEAM_FUNCTION uint32_t find_match_end(Lz4Compression *shared, uint32_t bytes, Lz4Match match) {
    uint32_t last_end = bytes - LZ4_MATCH_END_MARGIN, end = last_end;
    // Most matches are short, so the first round takes the least time that it can.
    for (uint32_t from = match.start, share = 4; from < end; from += THREADS * share, share = 20) {
        EACH_THREAD(t, THREADS) {
            uint32_t start = from + t * share;
            uint32_t stop = start + share < last_end ? start + share : last_end;
            uint32_t difference = first_difference(shared->input, start, stop, match.distance);
            atomic_min(&shared->match_end, difference < stop ? difference : last_end);
        }
        end = shared->match_end;
        team_wait();
    }
    return end;
}

// How many bytes continue a length that starts in a token.
TEAM_FUNCTION uint32_t length_bytes(uint32_t length) {
    return (length + 255 - LZ4_CONTINUED) / 255;
}

TEAM_FUNCTION void write_length(uint8_t *out, uint32_t length, uint32_t thread) {
    for (uint32_t i = thread, count = length_bytes(length); i < count; i += THREADS)
        out[i] = (uint8_t)(i + 1 < count ? 255 : length - LZ4_CONTINUED - 255 * i);
}

TEAM_FUNCTION uint32_t token_half(uint32_t length) {
    return length < LZ4_CONTINUED ? length : (uint32_t)LZ4_CONTINUED;
}

// Writes the literals from `start` and then the match, if it has a distance. Returns the size.
TEAM_FUNCTION uint32_t write_sequence(const uint8_t *input, uint32_t start, Lz4Match match,
                                      uint8_t *out) {
    uint32_t literals = match.start - start;
    uint32_t extra = match.distance ? match.end - match.start - LZ4_SHORTEST_MATCH : 0;
    uint32_t literals_at = 1 + length_bytes(literals), distance_at = literals_at + literals;
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            out[0] = (uint8_t)(token_half(literals) << 4 | token_half(extra));
        write_length(out + 1, literals, t);
        for (uint32_t i = t; i < literals; i += THREADS)
            out[literals_at + i] = input[start + i];
        if (match.distance && t < 2)
            out[distance_at + t] = (uint8_t)(match.distance >> 8 * t);
        write_length(out + distance_at + 2, extra, t);
    }
    return distance_at + (match.distance ? 2 + length_bytes(extra) : 0);
}

// Returns the size. The bytes are the same on every run.
TEAM_FUNCTION uint32_t compress_block(Lz4Compression *shared, uint32_t bytes, uint8_t *out) {
    EACH_THREAD(t, THREADS) {
        for (int i = t; i < 1 << HASH_BITS; i += THREADS)
            shared->last_seen[i] = 0;
        for (int i = t; i < 1 << NEAR_HASH_BITS; i += THREADS)
            shared->first_seen[i] = 0;
        if (t == 0)
            shared->best_offer = NO_OFFER;
    }
    uint32_t size = 0, written = 0;
    for (uint32_t next = 1; next + LZ4_MATCH_START_MARGIN <= bytes;) {
        Lz4Match match = choose_match(shared, bytes, next);
        next += THREADS;
        if (match.distance) {
            match.end = find_match_end(shared, bytes, match);
            size += write_sequence(shared->input, written, match, out + size);
            next = written = match.end;
        }
    }
    Lz4Match none = {bytes, bytes, 0};
    return size + write_sequence(shared->input, written, none, out + size);
}
