// What every path uses: cells, loss counting and filling in a Launch.
#pragma once

#include "kernels/cuda/frame.h"
#include "kernels/cuda/launch.h"
#include "kernels/maths.h"

#define DEVICE_INLINE static __device__ __forceinline__

template <typename Argument>
static bool launch_set(Launch *launch, void (*function)(Argument, Counters *),
                       const Argument &argument, int64_t blocks, int shared_bytes = 0) {
    static_assert(sizeof argument <= sizeof launch->argument);
    launch->function = (const void *)function;
    launch->blocks = (unsigned)blocks;
    launch->shared_bytes = shared_bytes;
    memcpy(launch->argument, &argument, sizeof argument);
    return true;
}

DEVICE_INLINE uint32_t divide(uint32_t number, const Divisor &divisor) {
    return (__umulhi(number, divisor.multiplier) + number) >> divisor.shift;
}

struct Cell {
    uint32_t index[AXES];
    int extent[CELL_AXES]; // Short at the far edges.
};

DEVICE_INLINE Cell grid_cell(const Grid &grid, uint32_t number) {
    Cell cell;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++) {
        uint32_t rest = axis < LAST_AXIS ? divide(number, grid.cells[axis]) : 0;
        cell.index[axis] = number - rest * grid.cells[axis].value;
        number = rest;
    }
#pragma unroll
    for (int axis = 0; axis < CELL_AXES; axis++)
        cell.extent[axis] = cell.index[axis] + 1 == grid.cells[axis].value ? grid.last_extent[axis]
                                                                           : grid.extent[axis];
    return cell;
}

DEVICE_INLINE char *walk_cell(const Walk &walk, const Cell &cell) {
    char *at = walk.data;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
        at += cell.index[axis] * walk.cell_stride[axis];
    return at;
}

DEVICE_INLINE char *walk_voxel(const Walk &walk, const Cell &cell, int lane, int line, int layer) {
    return walk_cell(walk, cell) + lane * walk.stride[LANE] + line * walk.stride[LINE] +
           layer * walk.stride[LAYER];
}

// The block's shared memory beyond its static variables: Launch.shared_bytes of it.
template <typename T> DEVICE_INLINE T *shared_array() {
    extern __shared__ uint4 shared_vectors[];
    return (T *)shared_vectors;
}

// One thread's losses.
struct Tally {
    uint32_t saturated = 0, non_finite = 0;
};

DEVICE_INLINE void counter_add(int64_t *counter, uint32_t count) {
    if (!__any_sync(~0U, count))
        return;
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        count += __shfl_xor_sync(~0U, count, distance);
    if (threadIdx.x % WARP == 0)
        atomicAdd((unsigned long long *)counter, (unsigned long long)count);
}

// Every thread of the block must come here.
DEVICE_INLINE void tally_report(const Tally &tally, Counters *counters) {
    if (!counters)
        return;
    Losses *losses = &counters->line[blockIdx.x % COUNTER_LINES].losses;
    counter_add(&losses->saturated, tally.saturated);
    counter_add(&losses->non_finite, tally.non_finite);
}

template <typename T> DEVICE_INLINE T global_load(const char *at) {
    return __ldg((const T *)at);
}

template <typename T> DEVICE_INLINE void global_store(char *at, T value) {
    __stwb((T *)at, value);
}

// Starts a voxel on its way to the L2 cache, without holding a register for it.
DEVICE_INLINE void global_prefetch(const char *at) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(at));
}
