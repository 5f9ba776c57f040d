// What the .cu files of all paths share: finding a cell and its addresses, reporting losses, and
// access to memory. It all runs on the GPU, except for launch_set().
#pragma once

#include "kernels/cuda/frame.h"
#include "kernels/cuda/launch.h"
#include "kernels/maths.h"

#define DEVICE_INLINE static __device__ __forceinline__

// Fills in a launch. It always returns true, so that it can end a chain of conditions.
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

// One cell of a CellGrid.
struct Cell {
    uint32_t index[AXES];
    int extent[CELL_AXES]; // In voxels. The last cell along an axis may be shorter than the rest.
};

DEVICE_INLINE Cell grid_cell(const CellGrid &grid, uint32_t number) {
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

DEVICE_INLINE char *cell_address(const CellView &view, const Cell &cell) {
    char *at = view.data;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
        at += cell.index[axis] * view.cell_stride[axis];
    return at;
}

DEVICE_INLINE char *voxel_address(const CellView &view, const Cell &cell, int lane, int line,
                                  int layer) {
    return cell_address(view, cell) + lane * view.stride[LANE] + line * view.stride[LINE] +
           layer * view.stride[LAYER];
}

// The block's shared memory beyond its static variables: Launch.shared_bytes of it.
template <typename T> DEVICE_INLINE T *shared_array() {
    extern __shared__ uint4 shared_vectors[];
    return (T *)shared_vectors;
}

// Sums the counts of a warp, so that only one of its threads needs an atomic addition.
DEVICE_INLINE void counter_add(int64_t *counter, uint32_t count) {
    if (!__any_sync(~0U, count))
        return;
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        count += __shfl_xor_sync(~0U, count, distance);
    if (threadIdx.x % WARP == 0)
        atomicAdd((unsigned long long *)counter, (unsigned long long)count);
}

// Adds a thread's losses to the queue's counters. Every thread of the block must call this.
DEVICE_INLINE void losses_report(const LossCounts &losses, Counters *counters) {
    if (!counters)
        return;
    Losses *totals = &counters->line[blockIdx.x % COUNTER_LINES].losses;
    counter_add(&totals->saturated, losses.saturated);
    counter_add(&totals->non_finite, losses.non_finite);
}

// Reads through the read-only cache, so the memory must not change while the kernel runs.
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
