// Keeps an output that the device encodes from growing much larger than the cores would make it.
// The device's coders look for little more than runs of one byte. That is as good as a search for
// repeats on measured data, but can be many times worse on smooth or periodic data.
//
// So the workers encode a sample of the device's chunks again, and the guard keeps an account of
// the estimated excess. A block that would overdraw the account is left to the cores. Each rank has
// a guard of its own for the output's pass, which its slots call on the main thread.
#pragma once

#include "core/workers.h"
#include "io/codec/encoder.h"

#include <stdatomic.h>

// Set the first three members, and leave the rest zeroed. A *worth* is the size that the cores
// give, over the size that the device gives.
typedef struct {
    Encoding encoding;
    const char *file;    // For messages.
    int64_t rank_chunks; // About how many chunks the rank has to make.

    double seen_bytes;      // Of all the device's blocks so far.
    double sample_due;      // A sample is taken each time that this passes a whole number.
    double first_draw;      // From 0 to 1: it shifts where a block's draws fall.
    double sampled_density; // Bytes a chunk, in the last block that was sampled.
    double worth;           // Of the last block whose samples have come back, or 0 before that.
    double trusted_bytes;   // Of the blocks that were kept since then with no sample of their own.
    double core_bytes;      // The estimated size of all judged blocks, had the cores made them.
    double excess_bytes;    // How much larger they are as they were stored.
} SizeGuard;

// The samples of one block.
typedef struct {
    int64_t count;          // Of draws, several of which may fall on one chunk.
    atomic_llong worth_sum; // Over the draws, in millionths.
} SizeSamples;

// Starts tasks that sample a block, if any are due. The batch and `samples` must last until the
// group has finished, also after a failure. The call may wait for staging memory.
bool size_guard_sample(SizeGuard *guard, const EncodedBatch *block, SizeSamples *samples,
                       const Workers *workers, TaskGroup *group, Error *error);

// Whether to store the block as the device made it. Call it once a block, after those tasks.
bool size_guard_accepts(SizeGuard *guard, const EncodedBatch *block, const SizeSamples *samples);
