// A team splits a segment of plain bytes into runs and literals, for the encoders.
//
// A *run* is a stretch of bytes that each equal the byte a fixed distance before them. At distance
// 1 these are the repeats of one byte, not counting its first occurrence. All other bytes are
// *literals*. Each thread has a *strip* of 64 bytes, so that a set of its bytes is one 64-bit mask.
// A run may cross any number of strips, and belongs to the thread in whose strip it starts.
#pragma once

#include "kernels/codec/teams/bit_counts.h"

enum { STRIP_BYTES = 64, STRIPS = 512, RUN_SEGMENT_BYTES = STRIPS * STRIP_BYTES };

// A part of a chunk's plain bytes. SegmentRuns holds the runs of up to RUN_SEGMENT_BYTES.
typedef struct {
    const uint8_t *data; // Aligned to 16.
    uint32_t bytes;
    uint32_t history; // How many bytes before `data` a run may refer to.
} PlainSegment;

// It lives in shared memory. The masks of strip s are at s + 1, between two empty ones.
typedef struct {
    uint64_t covered[STRIPS + 2];     // The bytes that are in runs.
    uint32_t broken[STRIPS / 32 + 1]; // The set of strips that are not wholly covered.
} SegmentRuns;

// Likewise, the bytes that equal the one at the distance, however few of them are in a row.
typedef struct {
    uint64_t equal[STRIPS + 2];
} SegmentRepeats;

// A mask of the lowest `count` bits, for any count.
TEAM_FUNCTION uint64_t mask_below(int count) {
    return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

// The bytes of a strip that lie within the segment.
TEAM_FUNCTION uint64_t strip_extent(const PlainSegment *segment, int strip) {
    return mask_below((int)segment->bytes - strip * STRIP_BYTES);
}

TEAM_FUNCTION SixteenBytes strip_quarter(const PlainSegment *segment, int strip, int quarter) {
    return ((const SixteenBytes *)segment->data)[4 * strip + quarter];
}

TEAM_FUNCTION uint32_t byte_of_sixteen(const SixteenBytes *bytes, int i) {
    return bytes->word[i / 4] >> 8 * (i % 4) & 0xff;
}

// Four bits that say which bytes of two words are equal.
TEAM_FUNCTION uint32_t equal_bytes(uint32_t a, uint32_t b) {
    uint32_t differs = a ^ b;
    uint32_t top_bits = ~(((differs & 0x7f7f7f7fU) + 0x7f7f7f7fU) | differs) & 0x80808080U;
    return top_bits * 0x00204081U >> 28; // The product gathers them in its highest four bits.
}

// Of the bits of `masks[0]`, those that are among at least `shortest` (1 to 17) ones in a row,
// counting those of the masks on either side.
TEAM_FUNCTION uint64_t mask_long_stretches(const uint64_t *masks, int shortest) {
    uint64_t kept = 0;
    TEAM_UNROLL
    for (int half = 0; half < 2; half++) {
        // 32 bits with 16 more on either side.
        uint64_t bits = half ? masks[0] >> 16 | masks[1] << 48 : masks[-1] >> 48 | masks[0] << 16;
        for (int have = 1; have < shortest; have *= 2)
            bits &= bits >> (2 * have < shortest ? have : shortest - have);
        for (int have = 1; have < shortest; have *= 2)
            bits |= bits << (2 * have < shortest ? have : shortest - have);
        kept |= (bits >> 16 & UINT32_MAX) << 32 * half;
    }
    return kept;
}

// Called by each of STRIPS threads, in a phase before runs_keep().
TEAM_FUNCTION void runs_reset(SegmentRuns *runs, SegmentRepeats *repeats, int thread) {
    if (thread < 2)
        repeats->equal[thread * (STRIPS + 1)] = runs->covered[thread * (STRIPS + 1)] = 0;
    if (thread <= STRIPS / 32)
        runs->broken[thread] = thread == STRIPS / 32;
}

// Called likewise once `repeats` is filled. It keeps runs of at least `shortest` bytes.
TEAM_FUNCTION void runs_keep(SegmentRuns *runs, const SegmentRepeats *repeats, int strip,
                             int shortest) {
    runs->covered[strip + 1] = mask_long_stretches(&repeats->equal[strip + 1], shortest);
    if (~runs->covered[strip + 1])
        atomic_or(&runs->broken[strip / 32], 1U << strip % 32);
}

TEAM_FUNCTION uint64_t strip_literals(const SegmentRuns *runs, const PlainSegment *segment,
                                      int strip) {
    return ~runs->covered[strip + 1] & strip_extent(segment, strip);
}

// The bytes of a strip at which a run starts.
TEAM_FUNCTION uint64_t strip_run_starts(const SegmentRuns *runs, int strip) {
    uint64_t covered = runs->covered[strip + 1];
    return covered & ~(covered << 1 | runs->covered[strip] >> 63);
}

// The length of the run that starts at byte `start` of a strip.
TEAM_FUNCTION uint32_t run_length(const SegmentRuns *runs, int strip, int start) {
    uint64_t gaps = ~runs->covered[strip + 1] >> start;
    if (gaps)
        return lowest_one(gaps);
    int last = next_in_set(runs->broken, strip + 1);
    return (last - strip) * STRIP_BYTES - start + lowest_one(~runs->covered[last + 1]);
}

// Called within a phase. Adds the chosen bytes of a strip to a histogram of 256 counts.
TEAM_FUNCTION void strip_count_bytes(const PlainSegment *segment, int strip, uint64_t chosen,
                                     uint32_t *counts) {
    for (int quarter = 0; chosen; quarter++, chosen >>= 16) {
        if (!(chosen & 0xffff))
            continue;
        SixteenBytes bytes = strip_quarter(segment, strip, quarter);
        TEAM_UNROLL
        for (int i = 0; i < 16; i++)
            if (chosen >> i & 1)
                atomic_add(&counts[byte_of_sixteen(&bytes, i)], 1);
    }
}
