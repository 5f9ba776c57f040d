// One thread at work on one kernel.
//
// A primitive copies the samples that a brick needs into scratch memory, converted and extended
// past the source's ends, so that the inner loops know nothing of types, strides or modes. It
// leaves the brick's values in scratch too, for the tail to take through the ops to the target.
#pragma once

#include "kernels/cpu/bricks.h"
#include "kernels/cpu/order.h"

#include <stddef.h>

enum {
    PATCH_VOXELS = 4096,
    PATCH_BYTES = PATCH_VOXELS * sizeof(double),
    SAMPLE_BYTES = 384 << 10,
    VALUE_BYTES = 192 << 10,
    MAX_POINTS = 8192,
    MAX_LINE = 1024, // Points along one axis.
};

// About 1 MiB a thread, of which a kernel touches what fits a second-level cache.
typedef struct {
    _Alignas(64) char raw[PATCH_BYTES], patch[PATCH_BYTES], argument[PATCH_BYTES];
    char samples[SAMPLE_BYTES], values[VALUE_BYTES];
    int32_t offset[MAX_POINTS], fraction[MAX_RESAMPLED_AXES][MAX_POINTS];
    int64_t term[MAX_RESAMPLED_AXES][MAX_RESAMPLED_AXES][MAX_LINE];
    char fill[sizeof(double)];
} Scratch;

typedef struct {
    const Loops *loops;
    const Kernel *kernel;
    const Bricks *bricks;
    Scratch *scratch;
    uint64_t fill_bits; // In the type of samples.
    Losses losses;
} Worker;

static inline DType sample_type(const Kernel *kernel) {
    return kernel->recipe.copies_bits ? kernel->source.type : kernel->recipe.working;
}

static inline const RealLoops *worker_loops(const Worker *worker, DType working) {
    return working == DTYPE_F32 ? &worker->loops->f32 : &worker->loops->f64;
}

// Copies a patch of any layout to contiguous rows, of its own type or a working type.
void patch_load(const Worker *worker, const Patch *to, const Patch *from);

// The same for views of one box.
void view_load(const Worker *worker, const View *to, const View *from);

// Takes a primitive's values through the ops to their box of the target.
void tail_run(Worker *worker, const View *values);

// The fill value all over a box.
View samples_of_fill(Worker *worker, const Box *box);

// Loads what stands at each index of the view, in the source as the primitive extends it. Samples
// that the source's box lacks, which no voxel needs, are the fill value.
void samples_load(Worker *worker, const View *to);

// Each primitive plans its bricks, from tiles of one voxel, and runs one.
void copy_plan(const Kernel *kernel, Bricks *bricks);
void copy_run(Worker *worker, const Box *brick);
void prefilter_plan(const Kernel *kernel, Bricks *bricks);
void prefilter_run(Worker *worker, const Box *brick);
void resample_plan(const Kernel *kernel, Bricks *bricks);
void resample_run(Worker *worker, const Box *brick);
void reduce_plan(const Kernel *kernel, Bricks *bricks);
void reduce_run(Worker *worker, const Box *brick);
