// Looks for LZ4 matches in a block of up to 8 KiB, which lies in shared memory. The team is one
// warp, since a batch has thousands of blocks and each match depends on where the last one ended.
//
// A *probe* tries 32 positions at once. Each thread looks up where its four bytes were last seen
// before the probe, and where they are first seen within it. The second finds runs and short
// periods. A thread that finds a match makes an *offer* of it.
#pragma once

#include "kernels/codec/teams/bit_counts.h"
#include "kernels/codec/teams/lz4_format.h"
#include "kernels/codec/teams/lz4_framing.h"
#include "kernels/codec/teams/warp_least.h"

enum {
    THREADS = 32,
    // Small tables let more teams share a multiprocessor, which matters more than a rare match.
    HASH_BITS = 9,
    NEAR_HASH_BITS = 8,
    // Offers are compared by up to this many of their bytes.
    PROBED_WORDS = 4,
    PROBED_BYTES = 4 * PROBED_WORDS,
    // A match that starts a byte later is preferred if it is longer by more than this.
    LITERAL_PRICE = 2,
    // An offer packs a match's price, its thread and its source, so that the least is the best.
    SOURCE_BITS = 13,
    THREAD_BITS = 5,
    NO_OFFER = INT32_MAX
};

typedef struct {
    uint32_t input[(USUAL_BLOCK_BYTES + PROBED_BYTES) / 4]; // Words are read past the block's end.
    uint32_t last_seen[1 << HASH_BITS];
    // An entry packs a probe's first position, and the number of threads after the one that made
    // it. The greatest is then the newest probe's earliest thread, so none is ever cleared.
    uint32_t first_seen[1 << NEAR_HASH_BITS];
    uint32_t best_offer[THREADS]; // Among each thread and those after it.
    uint32_t match_end;
} MatchSearch;

typedef struct {
    uint32_t start, end, distance;
} Lz4Match;

TEAM_FUNCTION uint32_t word_at(const MatchSearch *search, uint32_t position, int word) {
    const uint32_t *pair = &search->input[position / 4 + word];
    return (uint32_t)(((uint64_t)pair[1] << 32 | pair[0]) >> position % 4 * 8);
}

TEAM_FUNCTION uint32_t hash_at(const MatchSearch *search, uint32_t position, int bits) {
    return word_at(search, position, 0) * 0x9e3779b1U >> (32 - bits);
}

TEAM_FUNCTION void search_start(MatchSearch *search) {
    EACH_THREAD(t, THREADS) {
        for (int i = t; i < 1 << HASH_BITS; i += THREADS)
            search->last_seen[i] = 0;
        for (int i = t; i < 1 << NEAR_HASH_BITS; i += THREADS)
            search->first_seen[i] = 0;
    }
}

// Any earlier position will do if nothing is known, since bytes are compared before they are used.
TEAM_FUNCTION uint32_t near_source(const MatchSearch *search, uint32_t start) {
    uint32_t entry = search->first_seen[hash_at(search, start, NEAR_HASH_BITS)];
    uint32_t source = entry / THREADS + (THREADS - 1 - entry % THREADS) - 1;
    return source < start ? source : start - 1;
}

// How many bytes are equal at the two positions, up to PROBED_BYTES.
TEAM_FUNCTION uint32_t probed_length(const MatchSearch *search, uint32_t start, uint32_t source) {
    uint32_t before = PROBED_BYTES, differing = 1;
    TEAM_UNROLL
    for (int word = PROBED_WORDS - 1; word >= 0; word--) {
        uint32_t bits = word_at(search, start, word) ^ word_at(search, source, word);
        before = bits ? 4 * (uint32_t)word : before;
        differing = bits ? bits : differing;
    }
    return before + (uint32_t)highest_one(differing & -differing) / 8;
}

TEAM_FUNCTION uint32_t make_offer(const MatchSearch *search, uint32_t bytes, uint32_t start,
                                  uint32_t thread) {
    uint32_t near = near_source(search, start), word = word_at(search, start, 0);
    uint32_t far = search->last_seen[hash_at(search, start, HASH_BITS)];
    if ((word_at(search, near, 0) != word) & (word_at(search, far, 0) != word))
        return NO_OFFER;
    uint32_t room = bytes - LZ4_MATCH_END_MARGIN - start;
    uint32_t near_length = probed_length(search, start, near);
    uint32_t far_length = probed_length(search, start, far);
    near_length = near_length < room ? near_length : room;
    far_length = far_length < room ? far_length : room;
    bool is_near = near_length >= far_length;
    uint32_t price = LITERAL_PRICE * thread + PROBED_BYTES - (is_near ? near_length : far_length);
    return (price << THREAD_BITS | thread) << SOURCE_BITS | (is_near ? near : far);
}

// Fills `best_offer` for the positions from `first`, which is not 0.
TEAM_FUNCTION void probe(MatchSearch *search, uint32_t bytes, uint32_t first) {
    EACH_THREAD(t, THREADS) {
        // A thread enters the position before its own, so that a run is found at its second byte.
        if (first + t + LZ4_MATCH_START_MARGIN <= bytes)
            atomic_max(&search->first_seen[hash_at(search, first + t - 1, NEAR_HASH_BITS)],
                       first * THREADS + (THREADS - 1 - t));
    }
    EACH_THREAD(t, THREADS) {
        search->best_offer[t] = first + t + LZ4_MATCH_START_MARGIN <= bytes
                                    ? make_offer(search, bytes, first + t, t)
                                    : (uint32_t)NO_OFFER;
    }
    warp_suffix_least(search->best_offer);
}

// Ends a probe. Bit t of `skipped` is set where position `first` + t is inside a match. Leaving
// those out keeps the start of a run in the table, from where the longest copy can be made.
TEAM_FUNCTION void remember_positions(MatchSearch *search, uint32_t bytes, uint32_t first,
                                      uint32_t skipped) {
    EACH_THREAD(t, THREADS) {
        if (!(skipped >> t & 1) && first + t + LZ4_MATCH_START_MARGIN <= bytes)
            atomic_max(&search->last_seen[hash_at(search, first + t, HASH_BITS)], first + t);
    }
}

// The whole team compares the bytes after a match's end, 8 for each thread at a time.
TEAM_FUNCTION uint32_t extended_end(MatchSearch *search, uint32_t bytes, Lz4Match match) {
    uint32_t last_end = bytes - LZ4_MATCH_END_MARGIN, end = last_end;
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            search->match_end = last_end;
    }
    for (uint32_t from = match.end; from < end; from += 8 * THREADS) {
        EACH_THREAD(t, THREADS) {
            uint32_t at = from + 8 * t, source = at - match.distance;
            uint64_t differing = 0;
            if (at < last_end)
                differing = (uint64_t)(word_at(search, at, 1) ^ word_at(search, source, 1)) << 32 |
                            (word_at(search, at, 0) ^ word_at(search, source, 0));
            atomic_min(&search->match_end, differing ? at + lowest_one(differing) / 8 : last_end);
        }
        end = search->match_end;
        team_wait();
    }
    return end;
}

TEAM_FUNCTION Lz4Match take_offer(MatchSearch *search, uint32_t bytes, uint32_t first,
                                  uint32_t offer) {
    uint32_t thread = (offer >> SOURCE_BITS) % THREADS, start = first + thread;
    uint32_t length = LITERAL_PRICE * thread + PROBED_BYTES - (offer >> SOURCE_BITS >> THREAD_BITS);
    Lz4Match match = {start, start + length, start - offer % (1 << SOURCE_BITS)};
    if (length == PROBED_BYTES)
        match.end = extended_end(search, bytes, match);
    return match;
}
