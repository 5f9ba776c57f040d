// Chooses, for one segment, the far distance at which the encoders look for repeats.
//
// That is the row above, unless the frame before repeats more. It does so where a background is the
// same in every frame, as in the empty corners of a rotated volume to which an image was added.
#pragma once

#include "kernels/codec/teams/pieces.h"

// In plain bytes. `row` is 0 where no row is within reach.
typedef struct {
    int near, row;
    int window; // The farthest that a match may reach.
} RepeatDistances;

// The distance along the next axis above the rows, or 0 if there is none within the window.
TEAM_FUNCTION int frame_distance(const ChunkCoding *coding, RepeatDistances distances) {
    int64_t distance = distances.near;
    for (int axis = LAST_AXIS; axis > 0 && distance <= distances.row; axis--)
        distance *= coding->chunk[axis];
    bool has_frames = distance < extent_voxels(coding->chunk) * distances.near;
    return distances.row > 0 && distance > distances.row && has_frames &&
                   distance <= distances.window
               ? (int)distance
               : 0;
}

// Called between phases. Each thread tries one piece, which is sample enough. `votes` is a word of
// shared memory.
TEAM_FUNCTION int far_distance(const ChunkCoding *coding, const PlainSegment *segment,
                               RepeatDistances distances, int threads, uint32_t *votes) {
    int frame = frame_distance(coding, distances);
    if (frame == 0)
        return distances.row;
    int spacing = (int)divide_up(segment->bytes, (int64_t)PIECE_BYTES * threads);
    EACH_THREAD(t, threads) {
        if (t == 0)
            *votes = 0;
    }
    EACH_THREAD(t, threads) {
        int piece = t * spacing + t % spacing;
        if ((piece + 1) * PIECE_BYTES > (int)segment->bytes)
            continue;
        SixteenBytes own = piece_load(segment, piece);
        int vote = (piece_repeats(segment, piece, &own, frame) == WHOLE_PIECE) -
                   (piece_repeats(segment, piece, &own, distances.row) == WHOLE_PIECE);
        if (vote != 0 && piece_repeats(segment, piece, &own, distances.near) != WHOLE_PIECE)
            atomic_add(votes, (uint32_t)vote);
    }
    bool prefers_frame = (int32_t)*votes > 0;
    team_wait();
    return prefers_frame ? frame : distances.row;
}
