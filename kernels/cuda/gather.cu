// The `gather` path runs the copies that no other path accepts: pads, takes, and transposes that
// convert or are not aligned. A thread reads a square of 4 x 4 voxels along the source's rows, and
// writes it along the target's.
#include "kernels/cuda/samples.cuh"

struct GatherArguments {
    CellGrid grid;
    Tail tail;
    IndexedSource source;
    int lane_shift;  // A block is 2^lane_shift squares wide.
    bool transposes; // The source's rows run along LINE.
};

DEVICE_INLINE int64_t taken_offset(const SourceAxis &axis, int64_t from_origin) {
    return sample_offset(
        axis, axis.table ? global_load<int64_t>(axis.table + from_origin * axis.table_stride)
                         : axis.origin + from_origin);
}

template <int AXIS>
DEVICE_INLINE void gather_offsets(const GatherArguments &gather, const Cell &cell, int first,
                                  int64_t (&offset)[QUAD]) {
    int64_t from_origin = (int64_t)cell.index[AXIS] * gather.grid.extent[AXIS] + first;
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        offset[i] = first + i < cell.extent[AXIS]
                        ? taken_offset(gather.source.axis[AXIS], from_origin + i)
                        : FILL_OFFSET;
}

template <typename Word>
DEVICE_INLINE void gather_square(Square<Word> &square, const GatherArguments &gather,
                                 const Cell &cell, int lane, int line) {
    int64_t lanes[QUAD], lines[QUAD], row[QUAD], column[QUAD];
    gather_offsets<LANE>(gather, cell, lane, lanes);
    gather_offsets<LINE>(gather, cell, line, lines);
    int64_t rest = taken_offset(gather.source.axis[LAYER], cell.index[LAYER]) +
                   cell_offset<CELL_AXES>(gather.source, cell);
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
        row[i] = rest + (gather.transposes ? lanes[i] : lines[i]);
        column[i] = gather.transposes ? lines[i] : lanes[i];
    }
    Square<Word> read;
    square_load(read, gather.source, gather.tail, row, [&](int i) { return column[i]; });
#pragma unroll
    for (int i = 0; i < QUAD * QUAD; i++)
        square.word[i] = gather.transposes ? read.word[i % QUAD * QUAD + i / QUAD] : read.word[i];
}

template <typename Word>
static __global__ void __launch_bounds__(THREADS, resident_blocks<Word>(4))
    gather_run(const __grid_constant__ GatherArguments gather, Counters *counters) {
    Cell cell = grid_cell(gather.grid, blockIdx.x);
    int lane = QUAD * (threadIdx.x & ((1 << gather.lane_shift) - 1));
    int line = QUAD * (threadIdx.x >> gather.lane_shift);
    Square<Word> square;
    square.set_extent(cell.extent[LANE] - lane, cell.extent[LINE] - line);
    LossCounts losses = {};
    if (square.valid) {
        gather_square(square, gather, cell, lane, line);
        fragment_finish(square, gather.tail, cell, lane, line, 0, losses);
    }
    losses_report(losses, counters);
}

// Chooses the width of a block. A warp is 32 squares wide, or 8 wide by 4 if it transposes, so that
// it reads whole 32-byte sectors of the source. The block is then made wider for a target that has
// few lines, and narrower for one that has few lanes.
static int gather_lane_shift(const Frame *frame, bool transposes) {
    int shift = transposes ? 3 : 5;
    while ((1 << shift) < THREADS && QUAD * (THREADS >> shift) >= 2 * frame->axes[LINE].count)
        shift++;
    while (shift > 0 && QUAD << shift >= 2 * frame->axes[LANE].count)
        shift--;
    return shift;
}

// Makes a take's axis one of the three axes of a cell. Returns false if its table varies along any
// other axis.
static bool frame_place_table(Frame *frame, const Kernel *kernel) {
    int take_axis = frame_find(frame, kernel->recipe.take_axis);
    for (int i = 0; i < AXES; i++)
        if (i != take_axis && frame->axes[i].count > 1 &&
            kernel->indices.stride[frame->axes[i].axis] != 0)
            return false;
    if (take_axis > LAYER)
        frame_promote(frame, take_axis, LAYER);
    return true;
}

bool launch_gather(const Kernel *kernel, Launch *launch) {
    Primitive primitive = kernel->recipe.primitive;
    if (primitive != PRIMITIVE_COPY && primitive != PRIMITIVE_TAKE)
        return false;
    Frame frame = frame_make(kernel);
    GatherArguments gather;
    int source_axis = frame_source_axis(&frame, &kernel->source, AXES);
    gather.transposes = source_axis != LANE && frame.axes[source_axis].count > 1;
    if (gather.transposes)
        frame_promote(&frame, source_axis, LINE);
    if (primitive == PRIMITIVE_TAKE && !frame_place_table(&frame, kernel))
        return false;
    gather.source = source_make(kernel, &frame, gather.transposes ? LINE : LANE);
    gather.lane_shift = gather_lane_shift(&frame, gather.transposes);
    const int extent[CELL_AXES] = {QUAD << gather.lane_shift, QUAD * (THREADS >> gather.lane_shift),
                                   1};
    return grid_make(&frame, extent, &gather.grid) &&
           tail_make(kernel, &frame, &gather.grid, &gather.tail) &&
           launch_set(launch, gather.tail.is_wide ? gather_run<uint64_t> : gather_run<uint32_t>,
                      gather, gather.grid.total);
}
