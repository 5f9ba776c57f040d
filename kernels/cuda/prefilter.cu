// The `prefilter` path runs the B-spline prefilter. A block loads its cell and the halo around it
// into shared memory. Each thread then filters a square of 4 x 4 voxels, so that a sample which it
// reads serves up to four sums.
#include "kernels/cuda/samples.cuh"

// Along LANE, the halo is PREFILTER_REACH rounded up to whole quads, so that the quads of source
// and target line up. MAX_SIDE has room for the longest side of a cell with its halo.
enum { LANE_HALO = 16, TAPS = 2 * PREFILTER_REACH + 1, MAX_SIDE = 320 };

struct PrefilterArguments {
    CellGrid grid;
    Tail tail;
    IndexedSource source;
    Prefilter filter;
    int axis; // LANE or LINE.
    int halo[2];
    Divisor cell_quads, sample_quads; // Along the lane.
    int sample_lines;
};

// Each voxel's taps must be added in ascending order, to give the bits of kernels/maths.inc. A tap
// that is out of range is skipped, which costs nothing once the loops are unrolled.
template <typename Word> DEVICE_INLINE void sum_add_tap(Word &sum, int tap, Word sample) {
    if (tap >= 0 && tap < TAPS) {
        auto weight = (RealOf<Word>)prefilter_tap(abs(tap - PREFILTER_REACH));
        sum = word_of(fma(weight, real_of(sample), real_of(sum)));
    }
}

template <typename Word>
DEVICE_INLINE void square_filter_lanes(Square<Word> &square, const Words<Word, QUAD> *samples,
                                       int pitch) {
#pragma unroll
    for (int first = 0; first <= 2 * LANE_HALO; first += QUAD)
#pragma unroll
        for (int line = 0; line < QUAD; line++) {
            Words<Word, QUAD> quad = samples[line * pitch + first / QUAD];
#pragma unroll
            for (int i = 0; i < QUAD * QUAD; i++)
                sum_add_tap(square.word[line * QUAD + i % QUAD],
                            first + i / QUAD - i % QUAD - (LANE_HALO - PREFILTER_REACH),
                            quad.word[i / QUAD]);
        }
}

template <typename Word>
DEVICE_INLINE void square_filter_lines(Square<Word> &square, const Words<Word, QUAD> *samples,
                                       int pitch) {
#pragma unroll
    for (int line = 0; line < TAPS + QUAD - 1; line++) {
        Words<Word, QUAD> quad = samples[line * pitch];
#pragma unroll
        for (int i = 0; i < QUAD * QUAD; i++)
            sum_add_tap(square.word[i], line - i / QUAD, quad.word[i % QUAD]);
    }
}

template <int AXIS>
DEVICE_INLINE void offsets_tabulate(const PrefilterArguments &filtering, const Cell &cell,
                                    int count, int64_t rest, int64_t *offset) {
    const Prefilter &filter = filtering.filter;
    for (int i = threadIdx.x; i < count; i += THREADS) {
        int64_t index =
            cell_index(filtering.source, filtering.grid, cell, AXIS, i - filtering.halo[AXIS]);
        if (AXIS == filtering.axis)
            index = mode_extend(filter.mode, index - filter.margin, filter.length);
        bool is_needed = i < cell.extent[AXIS] + 2 * filtering.halo[AXIS];
        offset[i] =
            is_needed ? rest + sample_offset(filtering.source.axis[AXIS], index) : FILL_OFFSET;
    }
}

template <typename Word>
DEVICE_INLINE void samples_stage(Words<Word, QUAD> *samples, const PrefilterArguments &filtering,
                                 const Cell &cell) {
    __shared__ int64_t offset[2][MAX_SIDE];
    int pitch = filtering.sample_quads.value;
    offsets_tabulate<LANE>(filtering, cell, pitch * QUAD, 0, offset[LANE]);
    offsets_tabulate<LINE>(filtering, cell, filtering.sample_lines,
                           cell_offset<LAYER>(filtering.source, cell), offset[LINE]);
    __syncthreads();
    samples_load(samples, filtering.source, filtering.tail, offset[LANE], filtering.sample_quads,
                 offset[LINE], filtering.sample_lines);
    __syncthreads();
}

template <typename Word>
static __global__ void __launch_bounds__(THREADS, resident_blocks<Word>(4))
    prefilter_run(const __grid_constant__ PrefilterArguments filtering, Counters *counters) {
    auto *samples = shared_array<Words<Word, QUAD>>();
    Cell cell = grid_cell(filtering.grid, blockIdx.x);
    samples_stage(samples, filtering, cell);
    int pitch = filtering.sample_quads.value, quads = filtering.cell_quads.value;
    LossCounts losses = {};
#pragma unroll 1
    for (int number = threadIdx.x; number < quads * filtering.grid.extent[LINE] / QUAD;
         number += THREADS) {
        int line = QUAD * divide(number, filtering.cell_quads), quad = number - line / QUAD * quads;
        Square<Word> square = {};
        square.set_extent(cell.extent[LANE] - quad * QUAD, cell.extent[LINE] - line);
        if (!square.valid)
            continue;
        if (filtering.axis == LANE)
            square_filter_lanes(square, &samples[line * pitch + quad], pitch);
        else
            square_filter_lines(square, &samples[line * pitch + quad], pitch);
        fragment_finish(square, filtering.tail, cell, quad * QUAD, line, 0, losses);
    }
    losses_report(losses, counters);
}

// The most lanes and lines of a cell, when LANE is filtered and when LINE is. Both are long along
// LANE, since reading long runs of memory gains more than a smaller share of halo would. Wide words
// get half as many lanes.
static const int CELL_SIDES[2][2] = {{256, 32}, {128, 64}};

bool launch_prefilter(const Kernel *kernel, Launch *launch) {
    if (kernel->recipe.primitive != PRIMITIVE_PREFILTER)
        return false;
    Frame frame = frame_make(kernel);
    PrefilterArguments filtering;
    filtering.filter = kernel->recipe.prefilter;
    int axis = frame_find(&frame, filtering.filter.axis);
    bool along_lane = axis == LANE, is_wide = kernel_is_wide(kernel);
    if (!along_lane)
        frame_promote(&frame, axis, LINE);
    filtering.axis = along_lane ? LANE : LINE;
    filtering.halo[LANE] = along_lane ? LANE_HALO : 0;
    filtering.halo[LINE] = along_lane ? 0 : PREFILTER_REACH;
    const int *most = CELL_SIDES[filtering.axis];
    const int extent[CELL_AXES] = {
        extent_fit(frame.axes[LANE].count, most[LANE] / (is_wide ? 2 : 1), WARP),
        extent_fit(frame.axes[LINE].count, most[LINE], QUAD), 1};
    int sample_lanes = extent[LANE] + 2 * filtering.halo[LANE];
    filtering.sample_lines = (int)round_up(extent[LINE] + 2 * filtering.halo[LINE], QUAD);
    filtering.cell_quads = divisor_make(extent[LANE] / QUAD);
    filtering.sample_quads = divisor_make(sample_lanes / QUAD);
    filtering.source = source_make(kernel, &frame, LANE);
    return grid_make(&frame, extent, &filtering.grid) &&
           tail_make(kernel, &frame, &filtering.grid, &filtering.tail) &&
           launch_set(launch, is_wide ? prefilter_run<uint64_t> : prefilter_run<uint32_t>,
                      filtering, filtering.grid.total,
                      sample_lanes * filtering.sample_lines * (is_wide ? 8 : 4));
}
