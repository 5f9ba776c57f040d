// The `separable` path runs a separable filter along one or two axes. A block loads its cell and
// the halo around it into shared memory, and makes the passes there. Each thread filters a square
// of 4 x 4 voxels at a time, so that a sample which it reads serves up to four totals. The number
// of taps is not a template parameter, so one function serves every size.
#include "kernels/cuda/samples.cuh"
#include "kernels/separable.h"

// How the samples of a cell lie along LANE or LINE, and the filter along that axis.
struct TileAxis {
    int taps; // It is 1 where the axis is not filtered.
    // The samples start `skew` before the first voxel's window, so that they are read from the
    // source in aligned quads, and `lead` before the voxel itself.
    int skew, lead;
    int span;    // How many quads of samples a quad of voxels reads.
    int samples; // A multiple of QUAD.
    int64_t length;
    double peak, decay;
    int offsets_at, weights_at; // The places of its tables in shared memory, in bytes.
};

struct SeparableArguments {
    CellGrid grid;
    Tail tail;
    IndexedSource source;
    TileAxis axis[2];
    Mode mode;
    Combiner combiner;
    Divisor sample_quads; // Along the lane.
    int pass_count;
    struct {
        int axis;
        Divisor quads; // Along the lane.
        int squares;
    } pass[MAX_SEPARABLE_AXES];
};

template <typename T> DEVICE_INLINE T *shared_at(int bytes) {
    return (T *)(shared_array<char>() + bytes);
}

template <Combiner COMBINER>
DEVICE_INLINE double real_combine(double total, double weight, double sample) {
    return combine_f64(COMBINER, total, weight, sample);
}

// From Ampere on, one instruction gives the minimum or maximum of kernels/separable.h.
template <Combiner COMBINER>
DEVICE_INLINE float real_combine(float total, float weight, float sample) {
#if __CUDA_ARCH__ >= 800
    if (COMBINER == SEPARABLE_MIN)
        asm("min.NaN.f32 %0, %0, %1;" : "+f"(total) : "f"(sample));
    if (COMBINER == SEPARABLE_MAX)
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(total) : "f"(sample));
    if (COMBINER != SEPARABLE_WEIGH)
        return total;
#endif
    return combine_f32(COMBINER, total, weight, sample);
}

// Takes a square of samples into a square of totals. Along AXIS, sample j is tap `tap + j - i` of
// total i, and has weight[QUAD + j - i]. Going by rising j - i keeps each total's taps in order. At
// the ends of the window, taps are left out: a weight of zero would turn an infinity into NaN.
template <Combiner COMBINER, int AXIS, typename Word>
DEVICE_INLINE void square_combine(Square<Word> &totals, const Words<Word, QUAD> (&samples)[QUAD],
                                  const Words<Word, QUAD> (&weight)[2], int tap, int taps) {
#pragma unroll
    for (int shift = 1 - QUAD; shift < QUAD; shift++) {
        if ((unsigned)(tap + shift) >= (unsigned)taps)
            continue;
        auto factor = real_of(weight[(QUAD + shift) / QUAD].word[(QUAD + shift) % QUAD]);
#pragma unroll
        for (int i = 0; i < QUAD * QUAD; i++) {
            int line = i / QUAD + (AXIS == LINE ? shift : 0);
            int lane = i % QUAD + (AXIS == LANE ? shift : 0);
            if (line >= 0 && line < QUAD && lane >= 0 && lane < QUAD)
                totals.word[i] = word_of(real_combine<COMBINER>(real_of(totals.word[i]), factor,
                                                                real_of(samples[line].word[lane])));
        }
    }
}

template <Combiner COMBINER, int AXIS, typename Word>
DEVICE_INLINE void square_filter_along(Square<Word> &totals, const Words<Word, QUAD> *first,
                                       const SeparableArguments &filtering) {
    const TileAxis &along = filtering.axis[AXIS];
    const auto *weights = shared_at<Words<Word, QUAD>>(along.weights_at);
    int pitch = filtering.sample_quads.value;
    words_change(totals.word,
                 [](Word) { return word_of((RealOf<Word>)combine_start_f32(COMBINER)); });
#pragma unroll 1
    for (int quad = 0; quad < along.span; quad++, first += AXIS == LANE ? 1 : QUAD * pitch) {
        const Words<Word, QUAD> samples[QUAD] = {first[0], first[pitch], first[2 * pitch],
                                                 first[3 * pitch]};
        const Words<Word, QUAD> weight[2] = {weights[quad], weights[quad + 1]};
        int tap = QUAD * quad - along.skew;
        // In the middle of a long window, constants let the compiler drop the tests of the taps.
        if (tap >= QUAD - 1 && tap + QUAD <= along.taps)
            square_combine<COMBINER, AXIS>(totals, samples, weight, QUAD, 2 * QUAD);
        else
            square_combine<COMBINER, AXIS>(totals, samples, weight, tap, along.taps);
    }
}

template <int AXIS, typename Word>
DEVICE_INLINE void square_filter(Square<Word> &totals, const Words<Word, QUAD> *first,
                                 const SeparableArguments &filtering) {
    switch (filtering.combiner) {
    case SEPARABLE_WEIGH:
        return square_filter_along<SEPARABLE_WEIGH, AXIS>(totals, first, filtering);
    case SEPARABLE_MIN: return square_filter_along<SEPARABLE_MIN, AXIS>(totals, first, filtering);
    case SEPARABLE_MAX: return square_filter_along<SEPARABLE_MAX, AXIS>(totals, first, filtering);
    }
}

// Fills one axis's table of the samples' offsets in the source, each with `rest` added.
template <int AXIS>
DEVICE_INLINE void offsets_tabulate(const SeparableArguments &filtering, const Cell &cell,
                                    int64_t rest, int thread) {
    const TileAxis &along = filtering.axis[AXIS];
    for (int i = thread; i < along.samples; i += THREADS) {
        int64_t index = cell_index(filtering.source, filtering.grid, cell, AXIS, i - along.lead);
        if (along.taps > 1)
            index = mode_extend_or_wrap(filtering.mode, index, along.length);
        shared_at<int64_t>(along.offsets_at)[i] =
            rest + sample_offset(filtering.source.axis[AXIS], index);
    }
}

// The table starts a quad before the samples do.
template <typename Real> DEVICE_INLINE void weights_tabulate(const TileAxis &along, int thread) {
    for (int i = thread; along.taps > 1 && i < QUAD * (along.span + 1); i += THREADS)
        shared_at<Real>(along.weights_at)[i] =
            (Real)separable_weight(along.peak, along.decay, i - QUAD - along.lead);
}

template <typename Word>
DEVICE_INLINE void samples_stage(Words<Word, QUAD> *samples, const SeparableArguments &filtering,
                                 const Cell &cell) {
    // The tables are short, so different warps make them at the same time.
    offsets_tabulate<LANE>(filtering, cell, 0, threadIdx.x);
    offsets_tabulate<LINE>(filtering, cell, cell_offset<LAYER>(filtering.source, cell),
                           THREADS - 1 - threadIdx.x);
    __syncthreads();
    samples_load(samples, filtering.source, filtering.tail,
                 shared_at<int64_t>(filtering.axis[LANE].offsets_at), filtering.sample_quads,
                 shared_at<int64_t>(filtering.axis[LINE].offsets_at), filtering.axis[LINE].samples);
    if (filtering.combiner == SEPARABLE_WEIGH) {
        weights_tabulate<RealOf<Word>>(filtering.axis[LANE], THREADS - 1 - threadIdx.x);
        weights_tabulate<RealOf<Word>>(filtering.axis[LINE],
                                       (THREADS - 1 - threadIdx.x) ^ 2 * WARP);
    }
}

// A pass before the last puts each square in the place of its first samples. That is safe once the
// other threads have read them, since the squares of later rounds read only later samples.
template <typename Word>
static __global__ void __launch_bounds__(THREADS, resident_blocks<Word>(4))
    separable_run(const __grid_constant__ SeparableArguments filtering, Counters *counters) {
    auto *samples = shared_array<Words<Word, QUAD>>();
    Cell cell = grid_cell(filtering.grid, blockIdx.x);
    samples_stage(samples, filtering, cell);
    int pitch = filtering.sample_quads.value;
    LossCounts losses = {};
#pragma unroll 1
    for (int turn = 0; turn < filtering.pass_count; turn++) {
        const auto &pass = filtering.pass[turn];
        __syncthreads();
#pragma unroll 1
        for (int round = 0; round < pass.squares; round += THREADS) {
            int number = round + threadIdx.x, line = QUAD * divide(number, pass.quads);
            int quad = number - line / QUAD * pass.quads.value;
            Words<Word, QUAD> *first = &samples[line * pitch + quad];
            Square<Word> square;
            if (number < pass.squares && pass.axis == LANE)
                square_filter<LANE>(square, first, filtering);
            else if (number < pass.squares)
                square_filter<LINE>(square, first, filtering);
            if (turn + 1 < filtering.pass_count) {
                __syncthreads();
                if (number < pass.squares)
                    square_put(first, pitch, square);
                continue;
            }
            square.set_extent(cell.extent[LANE] - quad * QUAD, cell.extent[LINE] - line);
            if (square.valid)
                fragment_finish(square, filtering.tail, cell, quad * QUAD, line, 0, losses);
        }
    }
    losses_report(losses, counters);
}

static TileAxis tile_axis_make(const Recipe *recipe, const FrameAxis *axis, int quad_phase) {
    int taps = recipe->window.size[axis->axis], before = window_before(&recipe->window, axis->axis);
    TileAxis along = {};
    along.taps = taps;
    along.skew =
        taps > 1 && quad_phase >= 0 ? (int)((axis->origin - before - quad_phase) & (QUAD - 1)) : 0;
    along.lead = before + along.skew;
    along.span = (int)divide_up(along.skew + taps - 1, QUAD) + 1;
    along.length = recipe->window.length[axis->axis];
    along.peak = recipe->separable.peak[axis->axis];
    along.decay = recipe->separable.decay[axis->axis];
    return along;
}

// Places the samples of a cell in shared memory, and the tables behind them. Returns the bytes.
static int tile_lay_out(TileAxis axis[2], const int extent[CELL_AXES], int word_size) {
    for (int i = LANE; i <= LINE; i++)
        axis[i].samples = extent[i] + QUAD * (axis[i].span - 1);
    int bytes = axis[LANE].samples * axis[LINE].samples * word_size;
    for (int i = LANE; i <= LINE; i++) {
        axis[i].offsets_at = bytes;
        axis[i].weights_at = bytes + axis[i].samples * (int)sizeof(int64_t);
        bytes = axis[i].weights_at + QUAD * (axis[i].span + 1) * word_size;
    }
    return bytes;
}

// Chooses a cell's extent, and returns the bytes of shared memory that it needs. A cell is long
// along LANE, for long runs of memory, and along a long window, so that the halo is a smaller
// share. It gives up breadth until it fits.
static int cell_fit(TileAxis axis[2], const Frame *frame, int word_size, int shared_limit,
                    int extent[CELL_AXES]) {
    enum { ROW_BYTES = 512 };
    int most[2] = {ROW_BYTES / word_size, 64};
    int longer = axis[LINE].taps > axis[LANE].taps ? LINE : LANE, other = LANE + LINE - longer;
    int stretch = axis[other].taps > 1 ? 1 : axis[longer].taps > 64 ? 4 : longer == LANE ? 2 : 1;
    most[longer] *= stretch;
    most[other] /= stretch;
    for (;; most[other] /= 2) {
        extent[LANE] = extent_fit(frame->axes[LANE].count, most[LANE], min(most[LANE], WARP));
        extent[LINE] = extent_fit(frame->axes[LINE].count, most[LINE], QUAD);
        int bytes = tile_lay_out(axis, extent, word_size);
        if (bytes <= shared_limit || most[other] == QUAD)
            return bytes;
    }
}

// The filtered axes become LANE and LINE. The target's fastest axis stays LANE if there is room.
static Frame frame_make_separable(const Kernel *kernel, const int *axes, int count) {
    Frame frame = frame_make(kernel);
    int near = frame_find(&frame, axes[0]), far = frame_find(&frame, axes[count - 1]);
    if (count == 2)
        frame_promote(&frame, min(near, far), LANE);
    if (max(near, far) != LANE)
        frame_promote(&frame, max(near, far), LINE);
    return frame;
}

bool launch_separable(const Kernel *kernel, Launch *launch) {
    const Recipe *recipe = &kernel->recipe;
    if (recipe->primitive != PRIMITIVE_SEPARABLE)
        return false;
    SeparableArguments filtering;
    int axes[MAX_SEPARABLE_AXES] = {0}, extent[CELL_AXES] = {0, 0, 1};
    filtering.pass_count = separable_axes(&recipe->window, axes);
    Frame frame = frame_make_separable(kernel, axes, filtering.pass_count);
    filtering.mode = recipe->window.mode;
    filtering.combiner = recipe->separable.combiner;
    filtering.source = source_make(kernel, &frame, LANE);
    filtering.axis[LANE] = tile_axis_make(recipe, &frame.axes[LANE], filtering.source.quad_phase);
    filtering.axis[LINE] = tile_axis_make(recipe, &frame.axes[LINE], -1);
    bool is_wide = kernel_is_wide(kernel);
    int bytes = cell_fit(filtering.axis, &frame, is_wide ? 8 : 4, launch->shared_limit, extent);
    int left[2] = {filtering.axis[LANE].samples, filtering.axis[LINE].samples};
    filtering.sample_quads = divisor_make(left[LANE] / QUAD);
    for (int turn = 0; turn < filtering.pass_count; turn++) {
        int axis = frame_find(&frame, axes[turn]);
        left[axis] = extent[axis];
        filtering.pass[turn] = {axis, divisor_make(left[LANE] / QUAD),
                                left[LANE] * left[LINE] / (QUAD * QUAD)};
    }
    return bytes <= launch->shared_limit && grid_make(&frame, extent, &filtering.grid) &&
           tail_make(kernel, &frame, &filtering.grid, &filtering.tail) &&
           launch_set(launch, is_wide ? separable_run<uint64_t> : separable_run<uint32_t>,
                      filtering, filtering.grid.total, bytes);
}
