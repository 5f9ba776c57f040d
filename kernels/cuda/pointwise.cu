// The `pointwise` path runs a copy that has ops or changes the type, where source and target have
// the same fastest axis. Each thread takes one fragment from the source through the tail.
#include "kernels/cuda/fragment.cuh"

struct PointwiseArguments {
    CellGrid grid;
    Tail tail;
};

template <typename Word> constexpr int POINTWISE_LINES = IS_WIDE<Word> ? 2 : 4;

template <typename Word>
DEVICE_INLINE void pointwise_cell(const Tail &tail, const Cell &cell, LossCounts &losses) {
    Fragment<Word, QUAD, POINTWISE_LINES<Word>> fragment;
    fragment.set_extent(cell.extent[LANE], cell.extent[LINE]);
    fragment_load(fragment, tail.views[VIEW_SOURCE], cell_address(tail.views[VIEW_SOURCE], cell));
    if (!tail.copies_bits)
        words_decode(fragment.word, tail.views[VIEW_SOURCE].type);
    fragment_finish(fragment, tail, cell, 0, 0, 0, losses);
}

template <typename Word>
static __global__ void __launch_bounds__(THREADS, 4)
    pointwise_run(const __grid_constant__ PointwiseArguments pointwise, Counters *counters) {
    uint32_t number = blockIdx.x * THREADS + threadIdx.x;
    LossCounts losses = {};
    if (number < pointwise.grid.total)
        pointwise_cell<Word>(pointwise.tail, grid_cell(pointwise.grid, number), losses);
    losses_report(losses, counters);
}

// Here each voxel of a transposed source would cost a whole cache line, so it is left to `gather`.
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
    PointwiseArguments pointwise;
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
