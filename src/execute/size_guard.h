// Keeps an output that the device encodes from growing much larger than the cores would make it.
// The device's coders look for little more than runs and near repeats. That is as good as a search
// for repeats on measured data, but can be many times worse on smooth or periodic data.
//
// So the workers encode a sample of the device's chunks again, and the guard keeps an account of
// the estimated excess. A block that would overdraw the account is left to the cores. Each rank has
// a guard of its own for the output's pass, which its slots call on the main thread.
#pragma once

#include "core/workers.h"
#include "io/codec/encoder.h"

#include <stdatomic.h>

// What samples say of a block. Both figures are shares of the size that the device gives it.
typedef struct {
    double worth;      // The size that the cores would give.
    double poor_waste; // What the cores would save on chunks that they compress far better.
} SizeEstimate;

// Set the first three members, and leave the rest zeroed. A block's *density* is the mean size of
// its chunks as the device made them. It tells one kind of data from another at no cost.
typedef struct {
    Encoding encoding;
    const char *file;    // For messages.
    int64_t rank_chunks; // About how many chunks the rank has to make.

    // When and where to sample.
    int64_t seen_blocks;
    double seen_bytes;
    double sample_due;      // A sample is taken each time that this passes a whole number.
    double first_draw;      // From 0 to 1. It shifts where in a block the draws fall.
    double sampled_density; // Of the last block that was sampled.

    // What is assumed of a block that has no sample of its own.
    SizeEstimate estimate;
    int64_t
        estimated_block;    // The number of the block that it comes from, or 0 before there is one.
    double trusted_bytes;   // Of the blocks that were kept on that assumption.
    double suspect_density; // Blocks like this have held poor chunks. Zero for none.
    double cleared_bytes;   // Of such blocks in a row that the cores have since found good.
    int clearings;          // How often that has ended a suspicion.

    // The account, in estimated bytes of all blocks that have been judged.
    double core_bytes;        // Their size, had the cores made them all.
    double excess_bytes;      // How much larger they are as they were stored.
    double poor_excess_bytes; // The part of that from chunks on which the device did poorly.
} SizeGuard;

// The samples of one block.
typedef struct {
    int64_t block; // Its number among those that the guard has seen, from 1.
    int64_t draws; // Several may fall on one chunk, which is then encoded only once.
    atomic_llong worth_sum, poor_waste_sum; // Over the draws, in millionths.
} SizeSamples;

// Starts tasks that sample a block, if any are due. The batch and `samples` must last until the
// group has finished, also after a failure. The call may wait for staging memory.
bool size_guard_sample(SizeGuard *guard, const EncodedBatch *block, SizeSamples *samples,
                       const Workers *workers, TaskGroup *group, Error *error);

// Whether to store the block as the device made it. Call it once a block, after those tasks.
bool size_guard_accepts(SizeGuard *guard, const EncodedBatch *block, const SizeSamples *samples);

// Tells the guard what the cores made of a block that it refused. The batch's bytes and list may be
// gone by now.
void size_guard_learn(SizeGuard *guard, const EncodedBatch *block, int64_t core_bytes);
