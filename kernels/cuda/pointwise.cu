// A copy with ops or a change of type, where source and target run along the same axis.
#include "kernels/cuda/patch.cuh"

struct Pointwise {
    Grid grid;
    Tail tail;
};

template <typename Word> constexpr int POINTWISE_LINES = IS_WIDE<Word> ? 2 : 4;

template <typename Word>
DEVICE_INLINE void pointwise_cell(const Tail &tail, const Cell &cell, Tally &tally) {
    Patch<Word, QUAD, POINTWISE_LINES<Word>> patch;
    patch.set_extent(cell.extent[LANE], cell.extent[LINE]);
    patch_load(patch, tail.walk[VIEW_SOURCE], walk_cell(tail.walk[VIEW_SOURCE], cell));
    if (!tail.copies_bits)
        words_decode(patch.word, tail.walk[VIEW_SOURCE].type);
    patch_finish(patch, tail, cell, 0, 0, 0, tally);
}

template <typename Word>
static __global__ void __launch_bounds__(THREADS, 4)
    pointwise_run(const __grid_constant__ Pointwise pointwise, Counters *counters) {
    uint32_t number = blockIdx.x * THREADS + threadIdx.x;
    Tally tally;
    if (number < pointwise.grid.total)
        pointwise_cell<Word>(pointwise.tail, grid_cell(pointwise.grid, number), tally);
    tally_report(tally, counters);
}

// Such a source would be read a cache line a voxel, so it is gathered in tiles instead.
static bool source_is_transposed(const Frame *frame) {
    int64_t along_lane = llabs(frame->axes[LANE].stride[VIEW_SOURCE]);
    for (int axis = LINE; axis < AXES && along_lane > VECTOR_BYTES; axis++) {
        int64_t stride = llabs(frame->axes[axis].stride[VIEW_SOURCE]);
        if (stride != 0 && stride < along_lane)
            return true;
    }
    return false;
}

template <typename Word>
static bool pointwise_prepare(const Kernel *kernel, const Frame *frame, Launch *launch) {
    const int extent[CELL_AXES] = {QUAD, POINTWISE_LINES<Word>, 1};
    Pointwise pointwise;
    return grid_make(frame, extent, &pointwise.grid) &&
           tail_make(kernel, frame, &pointwise.grid, &pointwise.tail) &&
           launch_set(launch, pointwise_run<Word>, pointwise,
                      divide_up(pointwise.grid.total, THREADS));
}

bool launch_pointwise(const Kernel *kernel, Launch *launch) {
    Frame frame;
    if (!frame_make_copy(kernel, &frame) || source_is_transposed(&frame))
        return false;
    return kernel_is_wide(kernel) ? pointwise_prepare<uint64_t>(kernel, &frame, launch)
                                  : pointwise_prepare<uint32_t>(kernel, &frame, launch);
}
