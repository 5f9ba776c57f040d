// Reductions. The order of a sum is fixed, so each voxel is one thread's work. It loads its samples
// in batches, to hide the wait for memory.
#include "kernels/cuda/patch.cuh"
#include "kernels/voxel.h"

enum { BATCH = 8, MAX_WINDOWS = 3, MAX_FACTOR = 1024 };

// An axis with a factor above 1. The last window along it may be short.
struct Window {
    int frame_axis = -1;
    int factor = 1, last_factor = 1;
    int64_t stride = 0;
};

struct Reduction {
    Grid grid;
    Tail tail;                  // Its source walks from one window's first voxel to the next.
    Window window[MAX_WINDOWS]; // From the kernel's last axis to its first.
    Reducer reducer;
    double divisor;
    bool adds_to_target;
};

DEVICE_INLINE int window_length(const Window &window, const Grid &grid, const Cell &cell) {
    bool is_last = false;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
        is_last |= axis == window.frame_axis && cell.index[axis] + 1 == grid.cells[axis].value;
    return is_last ? window.last_factor : window.factor;
}

// Steps through a voxel's samples in C order.
struct Cursor {
    const char *at;
    int length[MAX_WINDOWS], index[MAX_WINDOWS - 1];

    __device__ __forceinline__ void advance(const Window *window) {
        at += window[0].stride;
        if (++index[0] < length[0])
            return;
        index[0] = 0;
        at += window[1].stride - length[0] * window[0].stride;
        if (++index[1] < length[1])
            return;
        index[1] = 0;
        at += window[2].stride - length[1] * window[1].stride;
    }
};

template <Reducer REDUCER>
DEVICE_INLINE double batch_combine(double total, const uint64_t (&word)[BATCH], int count) {
#pragma unroll
    for (int i = 0; i < BATCH; i++)
        if (i < count)
            total = reduce_step(REDUCER, total, real_of(word[i]));
    return total;
}

DEVICE_INLINE double cell_reduce(const Reduction &reduction, const Cell &cell) {
    const Walk &source = reduction.tail.walk[VIEW_SOURCE];
    Cursor cursor = {walk_cell(source, cell), {}, {}};
    int left = 1;
#pragma unroll
    for (int i = 0; i < MAX_WINDOWS; i++)
        left *= cursor.length[i] = window_length(reduction.window[i], reduction.grid, cell);
    double total = reduce_start(reduction.reducer);
    if (reduction.adds_to_target) // Not global_load(), which is for memory that stays unchanged.
        total = *(const double *)walk_cell(reduction.tail.walk[VIEW_TARGET], cell);
#pragma unroll 1
    for (; left > 0; left -= BATCH) {
        uint64_t word[BATCH] = {};
        with_voxel_type<uint64_t>(source.size, [&](auto voxel) {
#pragma unroll
            for (int i = 0; i < BATCH; i++, cursor.advance(reduction.window))
                if (i < left)
                    word[i] = global_load<decltype(voxel)>(cursor.at);
        });
        words_decode(word, source.type);
        total = reduction.reducer == REDUCE_SUM   ? batch_combine<REDUCE_SUM>(total, word, left)
                : reduction.reducer == REDUCE_MIN ? batch_combine<REDUCE_MIN>(total, word, left)
                                                  : batch_combine<REDUCE_MAX>(total, word, left);
    }
    return total / reduction.divisor;
}

template <typename Word>
static __global__ void __launch_bounds__(THREADS)
    reduce_run(const __grid_constant__ Reduction reduction, Counters *counters) {
    uint32_t number = blockIdx.x * THREADS + threadIdx.x;
    Tally tally;
    if (number < reduction.grid.total) {
        Cell cell = grid_cell(reduction.grid, number);
        Patch<Word, 1, 1> patch = {{word_of((RealOf<Word>)cell_reduce(reduction, cell))}, 1};
        patch_finish(patch, reduction.tail, cell, 0, 0, 0, tally);
    }
    tally_report(tally, counters);
}

// Also gives the frame its source. False if the windows are too many or too long.
static bool windows_find(const Kernel *kernel, Frame *frame, Window *windows) {
    const View *source = &kernel->source;
    const Box *box = &kernel->target.box;
    int64_t corner[AXES];
    for (int axis = LAST_AXIS, found = 0; axis >= 0; axis--) {
        int64_t factor = kernel->recipe.reduce.factor[axis];
        int frame_axis = frame_find(frame, axis);
        corner[axis] = box->start[axis] * factor;
        frame->axes[frame_axis].stride[VIEW_SOURCE] = factor * source->stride[axis];
        if (factor == 1)
            continue;
        if (found == MAX_WINDOWS || factor > MAX_FACTOR)
            return false;
        int64_t last = corner[axis] + (box->count[axis] - 1) * factor;
        int64_t held = source->box.start[axis] + source->box.count[axis] - last;
        windows[found++] = {frame_axis, (int)factor, (int)min_i64(factor, held),
                            source->stride[axis]};
    }
    frame->data[VIEW_SOURCE] = view_at(source, corner);
    return true;
}

// These are the reducers that cell_reduce() tells apart. Any other goes to the plain path.
static bool has_fast_path(Reducer reducer) {
    return reducer == REDUCE_SUM || reducer == REDUCE_MIN || reducer == REDUCE_MAX;
}

bool launch_reduce(const Kernel *kernel, Launch *launch) {
    if (kernel->recipe.primitive != PRIMITIVE_REDUCE ||
        !has_fast_path(kernel->recipe.reduce.reducer))
        return false;
    Frame frame = frame_make(kernel);
    Reduction reduction;
    reduction.reducer = kernel->recipe.reduce.reducer;
    reduction.divisor = kernel->recipe.reduce.divisor;
    reduction.adds_to_target = kernel->recipe.reduce.adds_to_target;
    const int extent[CELL_AXES] = {1, 1, 1};
    return windows_find(kernel, &frame, reduction.window) &&
           grid_make(&frame, extent, &reduction.grid) &&
           tail_make(kernel, &frame, &reduction.grid, &reduction.tail) &&
           launch_set(launch, reduction.tail.is_wide ? reduce_run<uint64_t> : reduce_run<uint32_t>,
                      reduction, divide_up(reduction.grid.total, THREADS));
}
