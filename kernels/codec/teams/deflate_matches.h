// Chooses the matches of one segment for the gzip encoder (deflate.c).
//
// It does not search. Voxels mostly repeat their neighbours, so only two distances are tried: a
// *near* one to the voxel before, and a *far* one to the row above (or the frame before: see
// far_distance.h). A far match costs more bits, but passes over every edge that the row above has
// too, which is what labels and masks are made of. A segment uses far matches only if they promise
// to make it smaller.
#pragma once

#include "kernels/codec/teams/pieces.h"

enum { DEFLATE_WINDOW = 32 << 10, SHORTEST_FAR_DISTANCE = 16 };

// The shortest run of each kind, and what a far match costs beside a literal or a near match. These
// gave the smallest streams over phantoms, real scans, counts and labels.
enum { NEAR_SHORTEST = 3, FAR_SHORTEST = 16, TOKEN_COST = 4, FAR_COST = 7 };

// In bytes. Where no row is within reach, `far` is 0.
typedef struct {
    int near, far;
} MatchDistances;

// It lives in shared memory. No byte is in both kinds of run.
typedef struct {
    SegmentRuns near, far;
    uint32_t cost_without_far, cost_with_far;
    uint32_t overhang; // The segment is one run, which goes on for so many bytes beyond it.
} SegmentMatches;

typedef struct {
    SegmentRepeats near, far;
} MatchScratch;

TEAM_FUNCTION MatchDistances match_distances(const ChunkCoding *coding) {
    int near = coding->is_shuffled ? 1 : dtype_size(coding->type);
    int64_t row = near;
    for (int axis = LAST_AXIS; axis > 0 && row < SHORTEST_FAR_DISTANCE; axis--)
        row *= coding->chunk[axis];
    bool is_in_reach = row >= SHORTEST_FAR_DISTANCE && row <= DEFLATE_WINDOW;
    MatchDistances distances = {near, is_in_reach ? (int)row : 0};
    return distances;
}

TEAM_FUNCTION uint64_t matches_literals(const SegmentMatches *matches, const PlainSegment *segment,
                                        int strip) {
    return strip_literals(&matches->near, segment, strip) & ~matches->far.covered[strip + 1];
}

// Adds a strip to the rough costs of both choices, while `near` still has all its runs.
TEAM_FUNCTION void matches_weigh(SegmentMatches *matches, const PlainSegment *segment, int strip) {
    uint64_t far = matches->far.covered[strip + 1];
    uint64_t after_far = far << 1 | matches->far.covered[strip] >> 63;
    uint64_t tokens =
        strip_literals(&matches->near, segment, strip) | strip_run_starts(&matches->near, strip);
    // A long run is cut into a match for every four strips, each of which pays for the distance.
    uint32_t far_cost =
        FAR_COST * ones_in(strip_run_starts(&matches->far, strip)) + (far == UINT64_MAX);
    atomic_add(&matches->cost_without_far, TOKEN_COST * ones_in(tokens));
    atomic_add(&matches->cost_with_far,
               TOKEN_COST * ones_in((tokens | after_far) & ~far) + far_cost);
}

TEAM_FUNCTION bool matches_use_far(const SegmentMatches *matches) {
    return matches->cost_with_far < matches->cost_without_far;
}

// Whether one near run covers a whole segment. Such a run is the only token.
TEAM_FUNCTION bool matches_are_one_run(const SegmentMatches *matches) {
    return matches->cost_without_far == TOKEN_COST && matches->near.covered[STRIPS] == UINT64_MAX;
}

// First each thread calls this, and matches_compare() for its pieces, within phases.
TEAM_FUNCTION void matches_reset(SegmentMatches *matches, MatchScratch *scratch, int thread) {
    runs_reset(&matches->near, &scratch->near, thread);
    runs_reset(&matches->far, &scratch->far, thread);
    if (thread == 0)
        matches->cost_without_far = matches->cost_with_far = matches->overhang = 0;
}

TEAM_FUNCTION void matches_compare(MatchScratch *scratch, const PlainSegment *segment,
                                   MatchDistances distances, int piece, const SixteenBytes *own) {
    ((PieceMask *)&scratch->near.equal[1])[piece] =
        (uint16_t)piece_repeats(segment, piece, own, distances.near);
    ((PieceMask *)&scratch->far.equal[1])[piece] =
        (uint16_t)piece_repeats(segment, piece, own, distances.far);
}

// Then the team calls this, between phases.
TEAM_FUNCTION void matches_choose(SegmentMatches *matches, MatchScratch *scratch,
                                  const PlainSegment *segment) {
    EACH_THREAD(t, STRIPS) {
        runs_keep(&matches->near, &scratch->near, t, NEAR_SHORTEST);
        runs_keep(&matches->far, &scratch->far, t, FAR_SHORTEST);
    }
    EACH_THREAD(t, STRIPS) {
        matches_weigh(matches, segment, t);
    }
    if (!matches_use_far(matches)) {
        EACH_THREAD(t, STRIPS) {
            matches->far.covered[t + 1] = 0;
        }
        return;
    }
    EACH_THREAD(t, STRIPS) {
        runs_reset(&matches->near, &scratch->near, t);
        scratch->near.equal[t + 1] = matches->near.covered[t + 1] & ~matches->far.covered[t + 1];
    }
    EACH_THREAD(t, STRIPS) {
        runs_keep(&matches->near, &scratch->near, t, NEAR_SHORTEST);
    }
}
