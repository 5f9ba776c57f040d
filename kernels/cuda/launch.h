// Joins the C code of the CUDA back end to its GPU functions. A path is one way to run a Kernel on
// the GPU, and has a .cu file of its own. Each offers a function here that fills in a Launch, which
// the queue then starts. They are called on the main thread.
#pragma once

#include "core/dataset.h"
#include "kernels/kernel.h"

BEGIN_C_LINKAGE

// CUDA allows the arguments of a function 4 KiB in all.
enum { THREADS = 256, WARP = 32, MAX_ARGUMENT_BYTES = 4000 };

// Atomic additions to one cache line wait for each other, so the blocks spread their counts of
// losses over many lines. The host adds those up.
enum { COUNTER_LINES = 64, CACHE_LINE_BYTES = 128 };

typedef struct {
    struct {
        Losses losses;
        char unused[CACHE_LINE_BYTES - sizeof(Losses)];
    } line[COUNTER_LINES];
} Counters;

// Each GPU function runs in blocks of THREADS threads. It takes a struct of its own, which is
// copied into `argument`, and a pointer to the Counters, which is NULL if losses are not counted.
typedef struct {
    int shared_limit; // Given by the caller: the most shared memory that a block may have.
    const void *function;
    unsigned blocks;
    int shared_bytes;
    uint64_t argument[MAX_ARGUMENT_BYTES / sizeof(uint64_t)];
} Launch;

// Each of these returns false if its path cannot run the kernel. The kernel's target must not be
// empty. None of them makes a CUDA call.
bool launch_move(const Kernel *kernel, Launch *launch);
bool launch_transpose(const Kernel *kernel, Launch *launch);
bool launch_packed(const Kernel *kernel, Launch *launch);
bool launch_pointwise(const Kernel *kernel, Launch *launch);
bool launch_formula(const Kernel *kernel, Launch *launch);
bool launch_gather(const Kernel *kernel, Launch *launch);
bool launch_prefilter(const Kernel *kernel, Launch *launch);
bool launch_separable(const Kernel *kernel, Launch *launch);
bool launch_rows(const Kernel *kernel, Launch *launch);
bool launch_plane(const Kernel *kernel, Launch *launch);
bool launch_volume(const Kernel *kernel, Launch *launch);
bool launch_warp(const Kernel *kernel, Launch *launch);
bool launch_halve(const Kernel *kernel, Launch *launch);
bool launch_reduce(const Kernel *kernel, Launch *launch);
bool launch_slabs(const Kernel *kernel, Launch *launch);
bool launch_cube(const Kernel *kernel, Launch *launch);
bool launch_span(const Kernel *kernel, Launch *launch);
bool launch_sweep(const Kernel *kernel, Launch *launch);
bool launch_fill(const Kernel *kernel, Launch *launch);
bool launch_sort(const Kernel *kernel, Launch *launch);
bool launch_unsort(const Kernel *kernel, Launch *launch);
bool launch_plain(const Kernel *kernel, Launch *launch);

// Prepares the first path that fits, and returns its name, such as "plane". The last path fits
// every kernel. In a build without CUDA it returns NULL.
const char *launch_choose(const Kernel *kernel, Launch *launch);

END_C_LINKAGE
