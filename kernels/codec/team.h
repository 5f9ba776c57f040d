// Lets one piece of code run as a CUDA kernel and as a plain loop, so that the tests and fuzzers
// exercise the very logic that the card runs. Each file in teams/ is compiled both as C and as
// CUDA.
//
// A *team* is a CUDA thread block. Its function is called with the team's number and its shared
// memory, and is a series of *phases*:
//
//     EACH_THREAD(t, THREADS) { shared->count[t] = ...; }
//
// On the card all threads run a phase side by side, and wait for each other at its end. On the host
// they take turns. Within a phase, no thread may read what another writes, except through the
// atomic functions below. What a thread needs in a later phase goes in shared memory.
//
// Code between phases is run by every thread on the card, and once on the host. It must write only
// to local variables, and take the same path in all threads. If it reads memory that the next phase
// writes, team_wait() must come between.
#pragma once

#include "kernels/codec/task.h"

#ifdef __CUDACC__

#define TEAM_FUNCTION static __device__ __forceinline__
#define TEAM_CONSTANT static __device__ const
#define TEAM_UNROLL _Pragma("unroll")
#define TEAM_NO_UNROLL _Pragma("unroll 1")

// The body must not leave by `break` or `return`, which would skip the barrier. `continue` may.
#define EACH_THREAD(t, threads)                                                                    \
    for (int t = (int)threadIdx.x, t##_is_due = 1; t##_is_due; t##_is_due = 0, __syncthreads())

// The most threads that one multiprocessor of the card can hold.
#if __CUDA_ARCH__ == 700 || __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
#define RESIDENT_THREADS 2048
#else
#define RESIDENT_THREADS 1024
#endif

// Defines a kernel. `function` takes the task, the team's number and a pointer to `Shared`, and
// `count_teams` is a host function that says how many teams a task needs.
#define TEAM_KERNEL(function, Shared, threads, count_teams)                                        \
    BOUNDED_TEAM_KERNEL(function, Shared, threads, count_teams, (threads))

// The same for a kernel that waits a lot. The compiler gives it so few registers that `quarters`
// quarters of the most threads fit on the card at once.
#define CROWDED_TEAM_KERNEL(function, Shared, threads, count_teams, quarters)                      \
    BOUNDED_TEAM_KERNEL(function, Shared, threads, count_teams,                                    \
                        (threads, RESIDENT_THREADS / 4 * (quarters) / (threads)))

#define BOUNDED_TEAM_KERNEL(function, Shared, threads, count_teams, bounds)                        \
    static __global__ __launch_bounds__ bounds void function##_kernel(                             \
        const __grid_constant__ CodingTask task) {                                                 \
        extern __shared__ __align__(16) unsigned char shared_memory[];                             \
        function(&task, blockIdx.x, (Shared *)shared_memory);                                      \
    }                                                                                              \
    extern "C" const TeamKernel cuda_##function = {(const void *)function##_kernel, NULL, threads, \
                                                   sizeof(Shared), count_teams}

TEAM_FUNCTION void team_wait(void) {
    __syncthreads();
}

// Each returns the value that was there before.
TEAM_FUNCTION uint32_t atomic_add(uint32_t *at, uint32_t value) {
    return atomicAdd(at, value);
}

TEAM_FUNCTION uint32_t atomic_or(uint32_t *at, uint32_t value) {
    return atomicOr(at, value);
}

TEAM_FUNCTION uint32_t atomic_xor(uint32_t *at, uint32_t value) {
    return atomicXor(at, value);
}

TEAM_FUNCTION uint32_t atomic_min(uint32_t *at, uint32_t value) {
    return atomicMin(at, value);
}

TEAM_FUNCTION uint32_t atomic_max(uint32_t *at, uint32_t value) {
    return atomicMax(at, value);
}

// Called between phases. Replaces each thread's value by the sum of those before it, and returns
// the sum of all. `threads` is the team's size, which is a multiple of a warp's.
TEAM_FUNCTION uint32_t team_prefix_sum(uint32_t *values, int threads) {
    const unsigned whole_warp = ~0U;
    int t = (int)threadIdx.x, lane = t % 32, warp = t / 32;
    uint32_t own = values[t], sum = own;
    for (int distance = 1; distance < 32; distance *= 2) {
        uint32_t earlier = __shfl_up_sync(whole_warp, sum, distance);
        sum += lane >= distance ? earlier : 0;
    }
    values[t] = sum;
    __syncthreads();
    uint32_t of_warp = lane < threads / 32 ? values[32 * lane + 31] : 0, before = 0, total = 0;
    for (int other = 0; other < threads / 32; other++) {
        before = other == warp ? total : before;
        total += __shfl_sync(whole_warp, of_warp, other);
    }
    __syncthreads();
    values[t] = before + sum - own;
    __syncthreads();
    return total;
}

#else

#include "kernels/codec/host.h"

#define TEAM_FUNCTION static inline
#define TEAM_CONSTANT static const
#define TEAM_UNROLL
#define TEAM_NO_UNROLL

#define EACH_THREAD(t, threads)                                                                    \
    for (int t##_step = teams_run_backwards ? -1 : 1, (t) = t##_step < 0 ? (threads)-1 : 0;        \
         (t) >= 0 && (t) < (threads); (t) += t##_step)

#define TEAM_KERNEL(function, Shared, threads, count_teams)                                        \
    static void function##_on_host(const CodingTask *task, int64_t team, void *shared) {           \
        function(task, team, shared);                                                              \
    }                                                                                              \
    const TeamKernel host_##function = {NULL, function##_on_host, threads, sizeof(Shared),         \
                                        count_teams}

#define CROWDED_TEAM_KERNEL(function, Shared, threads, count_teams, quarters)                      \
    TEAM_KERNEL(function, Shared, threads, count_teams)

TEAM_FUNCTION void team_wait(void) {}

TEAM_FUNCTION uint32_t exchange(uint32_t *at, uint32_t value) {
    uint32_t before = *at;
    *at = value;
    return before;
}

TEAM_FUNCTION uint32_t atomic_add(uint32_t *at, uint32_t value) {
    return exchange(at, *at + value);
}

TEAM_FUNCTION uint32_t atomic_or(uint32_t *at, uint32_t value) {
    return exchange(at, *at | value);
}

TEAM_FUNCTION uint32_t atomic_xor(uint32_t *at, uint32_t value) {
    return exchange(at, *at ^ value);
}

TEAM_FUNCTION uint32_t atomic_min(uint32_t *at, uint32_t value) {
    return exchange(at, value < *at ? value : *at);
}

TEAM_FUNCTION uint32_t atomic_max(uint32_t *at, uint32_t value) {
    return exchange(at, value > *at ? value : *at);
}

TEAM_FUNCTION uint32_t team_prefix_sum(uint32_t *values, int threads) {
    uint32_t total = 0;
    for (int t = 0; t < threads; t++)
        total += exchange(&values[t], total);
    return total;
}

#endif

// For a kernel that needs no shared memory.
typedef struct {
    char unused;
} NothingShared;

// The widest that a thread can load or store at once.
typedef struct __attribute__((aligned(16), may_alias)) {
    uint32_t word[4];
} SixteenBytes;

// Words through which arrays of bytes may be read and written, at aligned addresses.
typedef uint32_t __attribute__((may_alias)) AliasedU32;
typedef uint64_t __attribute__((may_alias)) AliasedU64;

// The four bytes at any address, in little-endian order. It reads the two aligned words around
// them.
TEAM_FUNCTION uint32_t load_unaligned_u32(const uint8_t *at) {
    uintptr_t skew = (uintptr_t)at % 4;
    const AliasedU32 *words = (const AliasedU32 *)(at - skew);
    return (uint32_t)(((uint64_t)words[1] << 32 | words[0]) >> 8 * skew);
}

// The sixteen bytes at any address. It reads the five aligned words around them.
TEAM_FUNCTION SixteenBytes load_unaligned_sixteen(const uint8_t *at) {
    uint32_t skew = (uintptr_t)at % 4;
    if ((uintptr_t)at % 16 == 0)
        return *(const SixteenBytes *)at;
    const AliasedU32 *words = (const AliasedU32 *)(at - skew);
    SixteenBytes bytes;
    TEAM_UNROLL
    for (int i = 0; i < 4; i++)
        bytes.word[i] = (uint32_t)(((uint64_t)words[i + 1] << 32 | words[i]) >> 8 * skew);
    return bytes;
}

// Any thread may call this, within a phase or between two.
TEAM_FUNCTION void team_decline(const CodingTask *task, int64_t chunk) {
    task->chunks[chunk].is_declined = 1;
}

static inline int64_t one_team_a_chunk(const CodingTask *task) {
    return task->count;
}

// Team n has segment n % segment_count of chunk n / segment_count.
static inline int64_t one_team_a_segment(const CodingTask *task) {
    return task->count * task->segment_count;
}
