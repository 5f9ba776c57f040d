// Counts how often each 16-bit digit occurs in a block's voxels, which is the work of a percentile
// search (src/execute/percentiles.h). It looks only at bits, so all types of one size share it.
// The workers count a dense block in host memory, and a back end counts one in its own memory.
#pragma once

#include "core/view.h"

BEGIN_C_LINKAGE

enum { DIGIT_BITS = 16, DIGIT_VALUES = 1 << DIGIT_BITS, MOST_PREFIXES = 4 };

// Only voxels whose bits above the digit equal one of the prefixes are counted. The counts are an
// array of DIGIT_VALUES for each prefix in turn.
typedef struct {
    int shift;                      // How many bits lie below the digit.
    int prefix_count;               // For the first digit there is one prefix, which is zero.
    uint64_t prefix[MOST_PREFIXES]; // They all differ. The unused ones repeat the first.
} DigitQuery;

// What a back end is asked to count. The block must have fewer than 2^32 voxels.
typedef struct {
    DigitQuery query;
    const char *rows; // In the back end's memory, `pitch` bytes apart.
    int64_t pitch, row_voxels, row_count;
    int voxel_bytes;
    uint32_t *scratch; // In the back end's memory, with room for the counts.
    uint32_t *counts;  // In pinned host memory. They are there once the queue is idle.
} DigitCounting;

SHARED_INLINE int64_t digit_counts_bytes(int prefix_count) {
    return prefix_count * DIGIT_VALUES * (int64_t)sizeof(uint32_t);
}

// The place in the counts that a voxel adds to, or -1 if it has none of the prefixes.
SHARED_INLINE int digit_bin(const DigitQuery *query, uint64_t bits) {
    uint64_t leading = bits >> query->shift;
    int bin = -1;
    for (int i = MOST_PREFIXES - 1; i >= 0; i--)
        if (leading >> DIGIT_BITS == query->prefix[i])
            bin = i * DIGIT_VALUES + (int)(leading % DIGIT_VALUES);
    return bin;
}

// Adds a run of voxels in host memory to the counts, on the calling thread.
void digits_count(const DigitQuery *query, const char *voxels, int64_t count, int voxel_bytes,
                  uint32_t *counts);

END_C_LINKAGE
