// Seeded voxels of several kinds, and the streams that HDF5's LZ4 and bitshuffle filters would make
// of them. The LZ4 library compresses the blocks.
#pragma once

#include "tests/unit/coding_rig.h"
#include "tests/unit/kernel_dice.h"

typedef enum {
    SAMPLE_COUNTS, // Poisson, with a mean of 1.5.
    SAMPLE_SPARSE, // Poisson, with a mean of 0.02.
    SAMPLE_SMOOTH, // A slow wave, with a little noise.
    SAMPLE_LABELS, // Runs of a few values, in rows that mostly repeat.
    SAMPLE_PASTED, // Random bytes, runs of 255, and copies of every length and distance.
    SAMPLE_ZEROS,
    SAMPLE_NOISE,
    SAMPLE_KINDS
} SampleKind;

// The bytes of `count` voxels.
Blob sample_voxels(SampleKind kind, DType type, int64_t count, Dice *dice);

typedef struct {
    size_t block_bytes;
    bool is_thorough; // Use the library's high compression, which finds other kinds of match.
} Lz4Settings;

// One chunk's stream, with a checksum if the coding has one. The coding must not be shuffled.
Blob reference_stream(const ChunkCoding *coding, const uint8_t *voxels, Lz4Settings settings);
