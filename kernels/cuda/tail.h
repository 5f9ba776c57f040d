// Describes a kernel's tail for the GPU: the ops, the conversion and the store that follow its
// primitive. It is host code, which the paths call on the main thread to prepare a launch.
// fragment_finish() runs the tail.
#pragma once

#include "kernels/cuda/frame.h"

BEGIN_C_LINKAGE

// A thread holds each voxel in a word, which has 64 bits if the kernel is wide and otherwise 32. A
// word is a value of the working type or, where bits are copied, the voxel's own bits. The
// constants here are such words.
typedef struct {
    CellView views[VIEW_OPERAND + MAX_SHORT_OPERANDS];
    int view_count;
    bool is_wide, copies_bits;
    uint64_t fill;

    int op_count;
    struct {
        OpCode code;
        int operand;
        uint64_t value;
    } op[MAX_SHORT_OPS];

    uint64_t nan_bits;
    uint64_t infinity;        // For a float target: the bits of infinity in its type.
    uint64_t lowest, highest; // For an integer target: the values that round into its range.
} Tail;

bool kernel_is_wide(const Kernel *kernel);

// A value of the working type as a word.
uint64_t tail_word(const Tail *tail, double value);

// Returns false if the tail is long, if the voxels of some view do not fit a word, or if the
// working type cannot hold the limits of an integer target exactly.
bool tail_make(const Kernel *kernel, const Frame *frame, const CellGrid *grid, Tail *tail);

END_C_LINKAGE
