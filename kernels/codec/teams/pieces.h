// Compares plain bytes with earlier ones, for the encoders.
//
// A *piece* is 16 bytes, or a quarter of a strip (runs.h). A team that goes through all of a
// segment gives neighbouring pieces to neighbouring threads, because a warp's loads are several
// times as fast when they lie close together.
#pragma once

#include "kernels/codec/teams/runs.h"

enum { PIECE_BYTES = 16, WHOLE_PIECE = 0xffff };

// Through this type, the masks of pieces are written into those of strips.
typedef uint16_t __attribute__((may_alias)) PieceMask;

// The first `count` bytes of a piece, for any count.
TEAM_FUNCTION uint32_t piece_below(int count) {
    return (1U << (count < 0 ? 0 : count > PIECE_BYTES ? PIECE_BYTES : count)) - 1;
}

// The bytes of a piece that lie within the segment.
TEAM_FUNCTION uint32_t piece_extent(const PlainSegment *segment, int piece) {
    return piece_below((int)segment->bytes - piece * PIECE_BYTES);
}

// Beyond the segment's end, the bytes mean nothing.
TEAM_FUNCTION SixteenBytes piece_load(const PlainSegment *segment, int piece) {
    return (
        (const SixteenBytes *)segment->data)[piece * PIECE_BYTES < (int)segment->bytes ? piece : 0];
}

// Which bytes of a piece equal the one `distance` before them. None do at distance 0.
TEAM_FUNCTION uint32_t piece_repeats(const PlainSegment *segment, int piece,
                                     const SixteenBytes *own, int distance) {
    int start = piece * PIECE_BYTES - distance;
    uint32_t allowed = WHOLE_PIECE, equal = 0;
    if (start < 0 || (piece + 1) * PIECE_BYTES > (int)segment->bytes)
        allowed = piece_extent(segment, piece) & ~piece_below(-start - (int)segment->history);
    if (!allowed || !distance)
        return 0;
    SixteenBytes earlier = load_unaligned_sixteen(segment->data + start);
    TEAM_UNROLL
    for (int i = 0; i < 4; i++)
        equal |= equal_bytes(own->word[i], earlier.word[i]) << 4 * i;
    return equal & allowed;
}
