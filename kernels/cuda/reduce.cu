// The `reduce` path computes sums, minima and maxima. The order of a sum is fixed, so each voxel of
// the target is the work of a single thread. The thread loads several samples before it combines
// them, so that it waits for memory only once for each batch.
#include "kernels/cuda/fragment.cuh"
#include "kernels/voxel.h"

enum { BATCH = 8, MAX_REDUCED_AXES = 3, MAX_FACTOR = 1024 };

// An axis whose factor is above 1. The last voxel along it may have fewer samples than the others.
struct ReducedAxis {
    int frame_axis = -1;
    int factor = 1, last_factor = 1;
    int64_t stride = 0;
};

struct ReduceArguments {
    CellGrid grid;
    Tail tail; // Its view of the source leads to each voxel's first sample.
    ReducedAxis reduced[MAX_REDUCED_AXES]; // From the kernel's last axis to its first.
    Reducer reducer;
    double divisor;
    bool adds_to_target;
};

DEVICE_INLINE int reduced_length(const ReducedAxis &reduced, const CellGrid &grid,
                                 const Cell &cell) {
    bool is_last = false;
#pragma unroll
    for (int axis = 0; axis < AXES; axis++)
        is_last |= axis == reduced.frame_axis && cell.index[axis] + 1 == grid.cells[axis].value;
    return is_last ? reduced.last_factor : reduced.factor;
}

// Steps through a voxel's samples in C order.
struct SampleCursor {
    const char *at;
    int length[MAX_REDUCED_AXES], index[MAX_REDUCED_AXES - 1];

    __device__ __forceinline__ void advance(const ReducedAxis *reduced) {
        at += reduced[0].stride;
        if (++index[0] < length[0])
            return;
        index[0] = 0;
        at += reduced[1].stride - length[0] * reduced[0].stride;
        if (++index[1] < length[1])
            return;
        index[1] = 0;
        at += reduced[2].stride - length[1] * reduced[1].stride;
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

DEVICE_INLINE double cell_reduce(const ReduceArguments &reduction, const Cell &cell) {
    const CellView &source = reduction.tail.views[VIEW_SOURCE];
    SampleCursor cursor = {cell_address(source, cell), {}, {}};
    int left = 1;
#pragma unroll
    for (int i = 0; i < MAX_REDUCED_AXES; i++)
        left *= cursor.length[i] = reduced_length(reduction.reduced[i], reduction.grid, cell);
    double total = reduce_start(reduction.reducer);
    if (reduction.adds_to_target) // Not global_load(), which is for memory that stays unchanged.
        total = *(const double *)cell_address(reduction.tail.views[VIEW_TARGET], cell);
#pragma unroll 1
    for (; left > 0; left -= BATCH) {
        uint64_t word[BATCH] = {};
        with_voxel_type<uint64_t>(source.size, [&](auto voxel) {
#pragma unroll
            for (int i = 0; i < BATCH; i++, cursor.advance(reduction.reduced))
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
    reduce_run(const __grid_constant__ ReduceArguments reduction, Counters *counters) {
    uint32_t number = blockIdx.x * THREADS + threadIdx.x;
    LossCounts losses = {};
    if (number < reduction.grid.total) {
        Cell cell = grid_cell(reduction.grid, number);
        Fragment<Word, 1, 1> fragment = {{word_of((RealOf<Word>)cell_reduce(reduction, cell))}, 1};
        fragment_finish(fragment, reduction.tail, cell, 0, 0, 0, losses);
    }
    losses_report(losses, counters);
}

// Lists the reduced axes. Returns false if there are too many of them, or if a factor is too large.
static bool reduced_axes_find(const Kernel *kernel, const Frame *frame, ReducedAxis *reduced) {
    const View *source = &kernel->source;
    const Box *box = &kernel->target.box;
    for (int axis = LAST_AXIS, found = 0; axis >= 0; axis--) {
        int64_t factor = kernel->recipe.reduce.factor[axis];
        if (factor == 1)
            continue;
        if (found == MAX_REDUCED_AXES || factor > MAX_FACTOR)
            return false;
        int64_t last = (box->start[axis] + box->count[axis] - 1) * factor;
        int64_t held = source->box.start[axis] + source->box.count[axis] - last;
        reduced[found++] = {frame_find(frame, axis), (int)factor, (int)min_i64(factor, held),
                            source->stride[axis]};
    }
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
    Frame frame = frame_make_reduction(kernel);
    ReduceArguments reduction;
    reduction.reducer = kernel->recipe.reduce.reducer;
    reduction.divisor = kernel->recipe.reduce.divisor;
    reduction.adds_to_target = kernel->recipe.reduce.adds_to_target;
    const int extent[CELL_AXES] = {1, 1, 1};
    return reduced_axes_find(kernel, &frame, reduction.reduced) &&
           grid_make(&frame, extent, &reduction.grid) &&
           tail_make(kernel, &frame, &reduction.grid, &reduction.tail) &&
           launch_set(launch, reduction.tail.is_wide ? reduce_run<uint64_t> : reduce_run<uint32_t>,
                      reduction, divide_up(reduction.grid.total, THREADS));
}
