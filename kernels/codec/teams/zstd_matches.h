// A team splits a segment into zstd's matches and literals.
//
// Searching for matches is serial work, and in volumes nearly all that it finds lie at one of two
// distances. A *near* match repeats the voxel before, and a *row* match repeats the row before (or
// the frame before: see far_distance.h), which pays for labels and masks. Both are runs in the
// sense of runs.h, and are found as masks.
#pragma once

#include "kernels/codec/teams/pieces.h"
#include "kernels/codec/teams/zstd_fse.h"

enum {
    ZSTD_SEGMENT_BYTES = 64 << 10,
    ZSTD_STRIPS = ZSTD_SEGMENT_BYTES / STRIP_BYTES,
    STRIPS_A_THREAD = ZSTD_STRIPS / ZSTD_THREADS,
    // A match takes as many bytes to note down, so matches and literals fit in a segment's size.
    SHORTEST_MATCH = 4,
    ALWAYS_WORTH_A_MATCH = 16,
    // Roughly what things cost in the stream. They were tuned on counts, labels and real scans.
    MATCH_BITS = 9,
    ROW_MATCH_BITS = 10,
    LITERAL_BITS = 3
};

typedef enum { MATCH_NEAR, MATCH_ROW, MATCH_KINDS } MatchKind;

// The first and last byte that a match covers.
typedef struct {
    uint16_t first, last;
} Match;

// The result. `literals` and `matches` point to device memory.
typedef struct {
    const uint8_t *literals; // Aligned to 16.
    const Match *matches;
    uint32_t literal_count, match_count;
} SplitSegment;

// The part of the result that lives in shared memory.
typedef struct {
    uint32_t literal_counts[256];
    uint32_t row_matches[ZSTD_SEGMENT_BYTES / SHORTEST_MATCH / 32]; // A set of matches' numbers.
    uint32_t first_of_kind[MATCH_KINDS];
} SplitSummary;

// The mask of strip s is at s + 1, between two empty ones.
typedef struct {
    uint64_t of[ZSTD_STRIPS + 2];
} StripMasks;

// It lives in shared memory, and is free for other use once the segment is split.
typedef struct {
    StripMasks equal[MATCH_KINDS], covered[MATCH_KINDS];
    uint32_t before[ZSTD_STRIPS]; // For each strip, the tally (see below) of those before it.
    uint32_t sums[ZSTD_THREADS];
    uint8_t shortest[256]; // For each byte, how long a match that starts with it must be to pay.
} MatchFinder;

TEAM_FUNCTION int strips_in(const PlainSegment *segment) {
    return (int)((segment->bytes + STRIP_BYTES - 1) / STRIP_BYTES);
}

TEAM_FUNCTION void piece_survey(MatchFinder *finder, const PlainSegment *segment,
                                const uint32_t *distance, int piece, uint32_t *counts) {
    int start = piece * PIECE_BYTES;
    SixteenBytes own = piece_load(segment, piece);
    TEAM_UNROLL
    for (int kind = 0; kind < MATCH_KINDS; kind++)
        ((PieceMask *)&finder->equal[kind].of[1])[piece] =
            (uint16_t)piece_repeats(segment, piece, &own, (int)distance[kind]);
    // This must not test piece_extent(). CUDA 13.0 folds that test into the instruction that clamps
    // the count (VIMNMX.RELU with a predicate), and an H200 then counted the wrong bytes.
    if (start + PIECE_BYTES <= (int)segment->bytes) {
        TEAM_UNROLL
        for (int i = 0; i < PIECE_BYTES; i++)
            atomic_add(&counts[byte_of_sixteen(&own, i)], 1);
    } else {
        for (int at = start; at < (int)segment->bytes; at++)
            atomic_add(&counts[segment->data[at]], 1);
    }
}

// Called between phases. Counts the segment's bytes, and compares them at each distance that is
// not 0.
TEAM_FUNCTION void matches_survey(MatchFinder *finder, SplitSummary *summary,
                                  const PlainSegment *segment, const uint32_t *distance) {
    int strips = strips_in(segment);
    EACH_THREAD(t, ZSTD_THREADS) {
        summary->literal_counts[t] = 0;
        for (int i = t; i < (int)COUNT_OF(summary->row_matches); i += ZSTD_THREADS)
            summary->row_matches[i] = 0;
        if (t < MATCH_KINDS) {
            summary->first_of_kind[t] = UINT32_MAX;
            finder->equal[t].of[0] = finder->equal[t].of[strips + 1] = 0;
            finder->covered[t].of[0] = finder->covered[t].of[strips + 1] = 0;
        }
    }
    EACH_THREAD(t, ZSTD_THREADS) {
        for (int piece = t; piece < 4 * strips; piece += ZSTD_THREADS)
            piece_survey(finder, segment, distance, piece, summary->literal_counts);
    }
}

// The binary logarithm in sixteenths, along straight lines between powers of two. Integers give the
// host and the card the same answer.
TEAM_FUNCTION uint32_t rough_log(uint32_t value) {
    int whole = highest_one(value);
    return 16 * whole + (16 * value >> whole) - 16;
}

// A common byte is cheap as a literal, though never cheaper than one bit.
TEAM_FUNCTION uint8_t shortest_match_of(uint32_t count, uint32_t bytes) {
    uint32_t sixteenths = rough_log(bytes) - rough_log(count | !count);
    uint32_t length = 16 * MATCH_BITS / (sixteenths < 16 ? 16 : sixteenths);
    return (uint8_t)(length < ALWAYS_WORTH_A_MATCH ? length : ALWAYS_WORTH_A_MATCH);
}

// `window` has 32 bits of a mask, with 16 more on either side, and `offset` is the byte of its
// lowest. Returns those of the 32 whose stretch of ones is worth a match.
TEAM_FUNCTION uint32_t window_matches(const MatchFinder *finder, const PlainSegment *segment,
                                      uint64_t window, int offset) {
    uint64_t kept = window & window >> 1;
    kept &= kept >> 2;
    kept |= kept << 1;
    kept |= kept << 2; // Only stretches of at least SHORTEST_MATCH are left.
    for (uint64_t due = kept; due & UINT64_C(0xffffffffffff);) {
        int first = lowest_one(due);
        uint64_t stretch = due & ~(due + (UINT64_C(1) << first));
        due ^= stretch;
        int length = ones_in(stretch);
        if (length < ALWAYS_WORTH_A_MATCH &&
            length < finder->shortest[segment->data[offset + first]])
            kept ^= stretch;
    }
    return (uint32_t)(kept >> 16);
}

// Called between phases. Keeps the stretches of `equal` that are worth a match.
TEAM_FUNCTION void matches_choose(const MatchFinder *finder, const PlainSegment *segment,
                                  const StripMasks *equal, StripMasks *covered) {
    EACH_THREAD(t, ZSTD_THREADS) {
        for (int strip = t; strip < strips_in(segment); strip += ZSTD_THREADS) {
            const uint64_t *own = &equal->of[strip + 1];
            int start = strip * STRIP_BYTES;
            uint64_t low = window_matches(finder, segment, own[-1] >> 48 | *own << 16, start - 16);
            uint64_t high = window_matches(finder, segment, *own >> 16 | own[1] << 48, start + 16);
            covered->of[strip + 1] = high << 32 | low;
        }
    }
}

TEAM_FUNCTION uint64_t match_firsts(const StripMasks *covered, int strip) {
    const uint64_t *own = &covered->of[strip + 1];
    return *own & ~(*own << 1 | own[-1] >> 63);
}

TEAM_FUNCTION uint64_t match_lasts(const StripMasks *covered, int strip) {
    const uint64_t *own = &covered->of[strip + 1];
    return *own & ~(*own >> 1 | own[1] << 63);
}

// One way to cover a segment with matches. The two masks have no byte in common.
typedef struct {
    const StripMasks *near, *row; // `row` may be NULL.
} Cover;

TEAM_FUNCTION uint64_t cover_literals(Cover cover, const PlainSegment *segment, int strip) {
    return strip_extent(segment, strip) &
           ~(cover.near->of[strip + 1] | (cover.row ? cover.row->of[strip + 1] : 0));
}

// A *tally* counts literals in its low bits and matches above them, so that one sum adds up both.
enum { TALLY_SHIFT = 17, TALLY_LITERALS = (1 << TALLY_SHIFT) - 1 };

TEAM_FUNCTION uint32_t strip_tally(Cover cover, const PlainSegment *segment, int strip) {
    if (strip >= strips_in(segment))
        return 0;
    uint64_t firsts =
        match_firsts(cover.near, strip) | (cover.row ? match_firsts(cover.row, strip) : 0);
    return (uint32_t)ones_in(firsts) << TALLY_SHIFT |
           ones_in(cover_literals(cover, segment, strip));
}

// Called between phases. Returns the tally of the whole segment, and sets `finder->before`.
TEAM_FUNCTION uint32_t cover_tally(MatchFinder *finder, Cover cover, const PlainSegment *segment) {
    EACH_THREAD(t, ZSTD_THREADS) {
        uint32_t sum = 0;
        for (int strip = t * STRIPS_A_THREAD; strip < (t + 1) * STRIPS_A_THREAD; strip++) {
            finder->before[strip] = sum;
            sum += strip_tally(cover, segment, strip);
        }
        finder->sums[t] = sum;
    }
    uint32_t total = team_prefix_sum(finder->sums, ZSTD_THREADS);
    EACH_THREAD(t, ZSTD_THREADS) {
        for (int strip = t; strip < ZSTD_STRIPS; strip += ZSTD_THREADS)
            finder->before[strip] += finder->sums[strip / STRIPS_A_THREAD];
    }
    return total;
}

TEAM_FUNCTION uint32_t tally_bits(uint32_t tally, uint32_t match_bits) {
    return (tally >> TALLY_SHIFT) * match_bits + (tally & TALLY_LITERALS) * LITERAL_BITS;
}

// Called between phases. Row matches come first, and near ones fill the gaps between them. Isolated
// counts break a row match twice and a near one only once, so near ones alone may be cheaper.
TEAM_FUNCTION Cover matches_cover(MatchFinder *finder, const PlainSegment *segment,
                                  uint32_t *tally) {
    StripMasks *equal = finder->equal, *covered = finder->covered;
    matches_choose(finder, segment, &equal[MATCH_NEAR], &covered[MATCH_NEAR]);
    matches_choose(finder, segment, &equal[MATCH_ROW], &covered[MATCH_ROW]);
    EACH_THREAD(t, ZSTD_THREADS) {
        for (int strip = t; strip < strips_in(segment); strip += ZSTD_THREADS)
            equal[MATCH_NEAR].of[strip + 1] &= ~covered[MATCH_ROW].of[strip + 1];
    }
    StripMasks *in_gaps = &equal[MATCH_ROW];
    matches_choose(finder, segment, &equal[MATCH_NEAR], in_gaps);
    Cover both = {in_gaps, &covered[MATCH_ROW]}, only_near = {&covered[MATCH_NEAR], NULL};
    uint32_t bits_of_both = tally_bits(cover_tally(finder, both, segment), ROW_MATCH_BITS);
    *tally = cover_tally(finder, only_near, segment);
    if (tally_bits(*tally, MATCH_BITS) <= bits_of_both)
        return only_near;
    *tally = cover_tally(finder, both, segment);
    return both;
}

TEAM_FUNCTION void note_kind(SplitSummary *summary, uint32_t number, MatchKind kind) {
    atomic_min(&summary->first_of_kind[kind], number);
    if (kind == MATCH_ROW)
        atomic_or(&summary->row_matches[number / 32], 1U << number % 32);
}

// Notes where matches start and end within a strip. `number` is that of the first to start there.
TEAM_FUNCTION void strip_list_matches(Cover cover, int strip, uint32_t number, Match *matches,
                                      SplitSummary *summary) {
    uint64_t row_firsts = cover.row ? match_firsts(cover.row, strip) : 0;
    uint64_t firsts = match_firsts(cover.near, strip) | row_firsts;
    uint64_t lasts =
        match_lasts(cover.near, strip) | (cover.row ? match_lasts(cover.row, strip) : 0);
    bool ends_earlier_match = lasts && (!firsts || lowest_one(lasts) < lowest_one(firsts));
    for (Match *match = matches + number - ends_earlier_match; lasts; lasts &= lasts - 1)
        match++->last = (uint16_t)(strip * STRIP_BYTES + lowest_one(lasts));
    for (; firsts; firsts &= firsts - 1, number++) {
        int first = lowest_one(firsts);
        matches[number].first = (uint16_t)(strip * STRIP_BYTES + first);
        note_kind(summary, number, row_firsts >> first & 1 ? MATCH_ROW : MATCH_NEAR);
    }
}

// Copies and counts the literals of a piece.
TEAM_FUNCTION void piece_list_literals(const MatchFinder *finder, Cover cover,
                                       const PlainSegment *segment, int piece, uint8_t *literals,
                                       uint32_t *counts) {
    int strip = piece / 4, quarter = piece % 4;
    uint64_t of_strip = cover_literals(cover, segment, strip);
    uint32_t chosen = of_strip >> PIECE_BYTES * quarter & WHOLE_PIECE;
    if (!chosen)
        return;
    uint8_t *to = literals + (finder->before[strip] & TALLY_LITERALS) +
                  ones_in(of_strip & mask_below(PIECE_BYTES * quarter));
    SixteenBytes bytes = strip_quarter(segment, strip, quarter);
    TEAM_UNROLL
    for (int i = 0; i < PIECE_BYTES; i++)
        if (chosen >> i & 1) {
            *to++ = (uint8_t)byte_of_sixteen(&bytes, i);
            atomic_add(&counts[byte_of_sixteen(&bytes, i)], 1);
        }
}

// Called between phases, after matches_survey(). `work` is device memory, aligned to 16, of the
// segment's size rounded up to a multiple of 16.
TEAM_FUNCTION SplitSegment matches_split(MatchFinder *finder, SplitSummary *summary,
                                         const PlainSegment *segment, uint8_t *work) {
    EACH_THREAD(t, ZSTD_THREADS) {
        finder->shortest[t] = shortest_match_of(summary->literal_counts[t], segment->bytes);
    }
    uint32_t tally;
    Cover cover = matches_cover(finder, segment, &tally);
    uint32_t literal_count = tally & TALLY_LITERALS, match_count = tally >> TALLY_SHIFT;
    Match *matches = (Match *)(work + (literal_count + 3) / 4 * 4);
    SplitSegment split = {match_count ? work : segment->data, matches, literal_count, match_count};
    if (match_count == 0)
        return split;
    EACH_THREAD(t, ZSTD_THREADS) {
        summary->literal_counts[t] = 0;
    }
    EACH_THREAD(t, ZSTD_THREADS) {
        for (int strip = t; strip < strips_in(segment); strip += ZSTD_THREADS)
            strip_list_matches(cover, strip, finder->before[strip] >> TALLY_SHIFT, matches,
                               summary);
        for (int piece = t; piece < 4 * strips_in(segment); piece += ZSTD_THREADS)
            piece_list_literals(finder, cover, segment, piece, work, summary->literal_counts);
    }
    return split;
}
