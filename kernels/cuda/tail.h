// What follows the primitive on every path that computes: the ops, the conversion and the store.
#pragma once

#include "kernels/cuda/frame.h"

BEGIN_C_LINKAGE

// A thread holds each voxel in a word of 32 bits or, if the kernel is wide, 64: as a value of the
// working type or, where bits are copied, as those bits. The constants here are such words.
typedef struct {
    Walk walk[MAX_VIEWS];
    int view_count;
    bool is_wide, copies_bits;
    uint64_t fill;

    int op_count;
    struct {
        OpCode code;
        int operand;
        uint64_t value;
    } op[MAX_OPS];

    uint64_t nan_bits;
    uint64_t infinity;        // Its bits in a float target's type.
    uint64_t lowest, highest; // The values that round into an integer target's range.
} Tail;

bool kernel_is_wide(const Kernel *kernel);

// False if a voxel of some view does not fit a word, or the working type cannot hold the limits of
// an integer target.
bool tail_make(const Kernel *kernel, const Frame *frame, const Grid *grid, Tail *tail);

END_C_LINKAGE
