// The format of one LZ4 block. It is a series of *sequences*, each of which gives some bytes as
// they are (*literals*), and then a *match*: a copy of bytes that were decoded earlier.
//
//     token | more literal length | literals | distance in 2 bytes | more match length
//
// The token's two halves hold the two lengths. A half of 15 is continued by bytes that are added to
// it, up to the first that is not 255. The last sequence ends after its literals.
#pragma once

enum {
    LZ4_CONTINUED = 15,
    LZ4_SHORTEST_MATCH = 4,
    LZ4_SHORTEST_SEQUENCE = 3,
    // No match may start, or end, nearer than this to the end of the decoded block. Decoders rely
    // on that to copy whole words.
    LZ4_MATCH_START_MARGIN = 12,
    LZ4_MATCH_END_MARGIN = 5
};
