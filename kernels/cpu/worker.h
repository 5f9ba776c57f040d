// The state of one pool thread while it computes bricks of a kernel. bricks.c sets it up, and the
// primitives and the tail work through it.
//
// A primitive first copies the samples that a brick needs into the thread's own memory, converted
// to the working type and extended past the source's ends. The inner loops therefore know nothing
// of stored types, strides or boundary modes. The primitive leaves the brick's values in that
// memory too, and the tail takes them through the ops to the target.
#pragma once

#include "kernels/cpu/axis_order.h"
#include "kernels/cpu/loops.h"

#include <stddef.h>

// How a kernel's target is cut into bricks.
typedef struct {
    int64_t tile[AXES]; // Each brick is a box_tile() of the target's box, with these lengths.
    int64_t count;
    int64_t group[AXES]; // For resampling: the part of a brick whose samples are held at once.
    int lane_axis;       // The axis that SIMD vectors run along, if there is a choice, or NO_AXIS.
} Bricks;

enum {
    PATCH_VOXELS = 4096, // The most voxels that the tail converts at a time.
    PATCH_BYTES = PATCH_VOXELS * sizeof(double),
    // A long tail goes over its patch many times, so that should stay in the first-level cache.
    LONG_PATCH_VOXELS = 2048,
    SAMPLE_BYTES = 384 << 10,
    VALUE_BYTES = 192 << 10,
    FILTERED_BYTES = 512 << 10,
    MAX_POINTS = 8192, // The most positions that a brick resamples at,
    MAX_LINE = 1024,   // and the most of them along one axis.
    MAX_WARP_POINTS = 4096,
};

// Each thread has about 1.5 MiB to work in. The part that one kernel touches is meant to stay in
// the core's second-level cache.
typedef struct {
    // For the tail: a patch in its stored type, the same in the working type, and an op's operand.
    _Alignas(64) char raw[PATCH_BYTES], patch[PATCH_BYTES], argument[PATCH_BYTES];
    char shelves[MAX_SHELVES][LONG_PATCH_VOXELS * sizeof(double)];
    // What the primitive reads, and what it computes.
    char samples[SAMPLE_BYTES], values[VALUE_BYTES];
    // For undoing a sort: the sorted lines, after their median filter.
    char filtered[FILTERED_BYTES];
    // For resampling: the arrays behind Points, and the terms of positions by row and column.
    int32_t offset[MAX_POINTS], fraction[MAX_RESAMPLED_AXES][MAX_POINTS];
    int64_t term[MAX_RESAMPLED_AXES][MAX_RESAMPLED_AXES][MAX_LINE];
    int64_t position[MAX_RESAMPLED_AXES][MAX_WARP_POINTS]; // Of a warp's points.
    char fill[sizeof(double)];
} WorkerMemory;

typedef struct {
    const Loops *loops;
    const Kernel *kernel;
    const Bricks *bricks;
    WorkerMemory *memory;
    uint64_t fill_bits; // The fill value, in sample_type().
    Losses losses;
} Worker;

// The type in which a primitive holds its samples and values.
static inline DType sample_type(const Kernel *kernel) {
    return kernel->recipe.copies_bits ? kernel->source.type : kernel->recipe.working;
}

static inline const RealLoops *worker_loops(const Worker *worker, DType working) {
    return working == DTYPE_F32 ? &worker->loops->f32 : &worker->loops->f64;
}
