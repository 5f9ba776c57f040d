// Says which plain bytes a team of the gzip encoder (deflate.c) turns into a block.
//
// Mostly that is its own segment. But a *blank* segment, which is whole and only repeats the voxel
// before it, takes so few bits that a block's header would add half as much again. So the first of
// several blanks in a row takes the others into its block, and their own fragments stay empty.
#pragma once

#include "kernels/codec/teams/deflate_matches.h"

enum { THREADS = STRIPS, SEGMENT_BYTES = RUN_SEGMENT_BYTES, MOST_JOINED_BLANKS = 8 };

// What one team works on.
typedef struct {
    PlainSegment plain;
    MatchDistances distances;
    uint32_t to_end; // From the segment's start to the chunk's end.
    uint32_t span;   // The plain bytes that its block stands for.
    uint8_t *fragment;
} DeflateSegment;

TEAM_FUNCTION bool segment_is_last(const DeflateSegment *segment) {
    return segment->to_end == segment->span;
}

// Tests the segment that lies `step` segments (-1 or more) after the team's own. `varied` is a word
// of shared memory that starts as 0, and has a bit for each step.
TEAM_FUNCTION bool is_blank(const DeflateSegment *segment, int step, uint32_t *varied) {
    int shift = step * SEGMENT_BYTES;
    if ((int)segment->to_end - shift < SEGMENT_BYTES)
        return false;
    PlainSegment other = {segment->plain.data + shift, SEGMENT_BYTES,
                          segment->plain.history + shift};
    uint32_t flag = 1U << (step + 1);
    EACH_THREAD(t, THREADS) {
        uint32_t equal = WHOLE_PIECE;
        TEAM_UNROLL
        for (int i = 0; i < SEGMENT_BYTES / PIECE_BYTES / THREADS; i++) {
            SixteenBytes own = piece_load(&other, i * THREADS + t);
            equal &= piece_repeats(&other, i * THREADS + t, &own, segment->distances.near);
        }
        if (equal != WHOLE_PIECE)
            atomic_or(varied, flag);
    }
    bool is_varied = *varied & flag;
    team_wait();
    return !is_varied;
}

// Called between phases, once the matches are found. Lengthens the span of the first of several
// blanks, and sets that of the others to 0. Every team comes to the same view of its neighbours,
// so none has to wait for another.
TEAM_FUNCTION void join_blanks(DeflateSegment *segment, SegmentMatches *matches, uint32_t *varied) {
    if (!matches_are_one_run(matches))
        return;
    int place = (int)(segment->plain.history / SEGMENT_BYTES % MOST_JOINED_BLANKS), joined = 1;
    if (place > 0 && is_blank(segment, -1, varied)) {
        segment->span = 0;
        return;
    }
    while (place + joined < MOST_JOINED_BLANKS && is_blank(segment, joined, varied))
        joined++;
    segment->span = joined * SEGMENT_BYTES;
    EACH_THREAD(t, THREADS) {
        if (t == 0)
            matches->overhang = segment->span - SEGMENT_BYTES;
    }
}
