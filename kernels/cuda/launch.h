// The seam between the C runtime and the CUDA kernels: which function runs a Kernel, and how.
#pragma once

#include "core/dataset.h"
#include "kernels/kernel.h"

BEGIN_C_LINKAGE

enum { THREADS = 256, WARP = 32, MAX_ARGUMENT_BYTES = 4000 };

// Atomic sums to one cache line take turns, so blocks spread theirs over many.
enum { COUNTER_LINES = 64, CACHE_LINE_BYTES = 128 };

typedef struct {
    struct {
        Losses losses;
        char unused[CACHE_LINE_BYTES - sizeof(Losses)];
    } line[COUNTER_LINES];
} Counters;

// Every function runs in blocks of THREADS, and takes a struct of its own and the Counters or NULL.
typedef struct {
    int shared_limit; // Given by the caller: the most shared memory that a block may have.
    const void *function;
    unsigned blocks;
    int shared_bytes;
    uint64_t argument[MAX_ARGUMENT_BYTES / sizeof(uint64_t)];
} Launch;

// The paths, for a kernel whose target is not empty. Each is false if the kernel is not of its
// kind. None makes a CUDA call.
bool launch_move(const Kernel *kernel, Launch *launch);
bool launch_transpose(const Kernel *kernel, Launch *launch);
bool launch_packed(const Kernel *kernel, Launch *launch);
bool launch_pointwise(const Kernel *kernel, Launch *launch);
bool launch_gather(const Kernel *kernel, Launch *launch);
bool launch_prefilter(const Kernel *kernel, Launch *launch);
bool launch_rows(const Kernel *kernel, Launch *launch);
bool launch_plane(const Kernel *kernel, Launch *launch);
bool launch_volume(const Kernel *kernel, Launch *launch);
bool launch_reduce(const Kernel *kernel, Launch *launch);
bool launch_plain(const Kernel *kernel, Launch *launch);

// Prepares the first path that fits, and returns its name, such as "plane". The last path fits
// every kernel. In a build without CUDA it returns NULL.
const char *launch_choose(const Kernel *kernel, Launch *launch);

END_C_LINKAGE
