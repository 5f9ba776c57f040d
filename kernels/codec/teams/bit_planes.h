// Bitshuffle stores a block as *planes*: the lowest bit of all its voxels, then the next bit, and
// so on. A *column* is 8 voxels that follow each other, which make one byte of each plane.
//
// `size` is that of a voxel. It must be a constant at each call, so that arrays stay in registers.
#pragma once

#include "kernels/codec/team.h"

// Mirrors a square of 8 x 8 bits in its diagonal, by trading ever larger squares across it.
TEAM_FUNCTION uint64_t transpose_bit_square(uint64_t square) {
    uint64_t differing = (square ^ square >> 7) & 0x00aa00aa00aa00aa;
    square ^= differing ^ differing << 7;
    differing = (square ^ square >> 14) & 0x0000cccc0000cccc;
    square ^= differing ^ differing << 14;
    differing = (square ^ square >> 28) & 0x00000000f0f0f0f0;
    return square ^ differing ^ differing << 28;
}

// `column` points into the first plane, and `voxels` is aligned to 8 bytes.
TEAM_FUNCTION void unshuffle_column(const uint8_t *column, uint32_t plane_bytes, uint8_t *voxels,
                                    int size) {
    uint64_t words[8] = {0};
    TEAM_UNROLL
    for (int byte = 0; byte < size; byte++) {
        uint64_t square = 0;
        TEAM_UNROLL
        for (int bit = 0; bit < 8; bit++)
            square |= (uint64_t)column[(8 * byte + bit) * plane_bytes] << 8 * bit;
        square = transpose_bit_square(square);
        TEAM_UNROLL
        for (int voxel = 0; voxel < 8; voxel++) {
            int place = voxel * size + byte;
            words[place / 8] |= (square >> 8 * voxel & 0xff) << 8 * (place % 8);
        }
    }
    TEAM_UNROLL
    for (int word = 0; word < size; word++)
        ((AliasedU64 *)voxels)[word] = words[word];
}

// The reverse of that.
TEAM_FUNCTION void shuffle_column(const uint8_t *voxels, uint8_t *column, uint32_t plane_bytes,
                                  int size) {
    uint64_t words[8];
    TEAM_UNROLL
    for (int word = 0; word < size; word++)
        words[word] = ((const AliasedU64 *)voxels)[word];
    TEAM_UNROLL
    for (int byte = 0; byte < size; byte++) {
        uint64_t square = 0;
        TEAM_UNROLL
        for (int voxel = 0; voxel < 8; voxel++) {
            int place = voxel * size + byte;
            square |= (words[place / 8] >> 8 * (place % 8) & 0xff) << 8 * voxel;
        }
        square = transpose_bit_square(square);
        TEAM_UNROLL
        for (int bit = 0; bit < 8; bit++)
            column[(8 * byte + bit) * plane_bytes] = (uint8_t)(square >> 8 * bit);
    }
}
