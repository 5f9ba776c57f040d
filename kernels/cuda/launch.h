// The seam between the C runtime and the CUDA kernels: which function runs a Kernel, and how.
#pragma once

#include "core/dataset.h"
#include "kernels/kernel.h"

BEGIN_C_LINKAGE

enum { MAX_ARGUMENT_BYTES = 4000 };

// Every function takes two arguments: a struct of its own, and the Losses to add to, or NULL.
typedef struct {
    const void *function;
    unsigned blocks, threads;
    int shared_bytes;
    uint64_t argument[MAX_ARGUMENT_BYTES / sizeof(uint64_t)];
} Launch;

// Picks the fastest path that can run a kernel whose target is not empty. Makes no CUDA call.
void launch_choose(const Kernel *kernel, Launch *launch);

END_C_LINKAGE
