// The `warp` path resamples at positions from an operand. Nothing is known of those in advance, so
// samples come straight from global memory, and the cache serves the taps that neighbours share.
//
// A thread has one voxel of each layer of its cell. Where its taps keep their weights from layer to
// layer, and move evenly through the source, it locates them once and blends runs of RUN layers.
// That is so for the frames of a stack that one map warps, and for the rows of a shifted frame.
// Any other voxel is located by itself.
#include "kernels/cuda/samples.cuh"

enum { RUN = 16, LEAST_RUN = 2 };

// The largest cells. Shifted frames share no samples, so a shift's cells are one line wide. They
// are also shallow, since one that meets a frame's edge has its voxels located one by one.
enum { WARP_LANES = 64, WARP_LAYERS = 128, SHIFT_LANES = THREADS, SHIFT_LAYERS = 32 };

// The three coordinates, which are interpolated from the last to the first. With fewer resampled
// axes, the first coordinates are unused, and have an order of 0.
enum { SLOW, MIDDLE, FAST, COORDINATES };

struct WarpCoordinate {
    CellView positions;
    int order;
    int slope[AXES]; // 1 for the frame's axis whose index a shift adds to the position, else 0.
    int64_t offset;  // The position of the frame's first voxel, before the operand's term.
    int64_t lowest, highest;   // Any other position is outside.
    int64_t length;            // Of the whole source.
    int64_t held, count, step; // The indices that the source's box holds, and their stride.
};

struct WarpArguments {
    CellGrid grid;
    Tail tail;
    CellView source; // At the first held index of each resampled axis.
    CellView run;    // Gives the source's type, and its stride from one layer of a run to the next.
    WarpCoordinate coordinate[COORDINATES];
    int unused;
    Mode mode;
    bool is_shift, has_runs;
    bool is_bilinear; // Whether run_blend_bilinear() can serve its held stencils.
};

// Where one voxel's samples are.
struct Stencil {
    const char *base;
    int64_t first[COORDINATES]; // Each first tap, counted from the first held index.
    uint32_t position[COORDINATES];
    bool is_outside, is_held; // In a held stencil, no tap needs the boundary mode.
};

DEVICE_INLINE double position_load(const CellView &view, const char *at) {
    if (view.type == DTYPE_F32)
        return global_load<float>(at);
    return view.type == DTYPE_F64 ? global_load<double>(at) : load_f64(view.type, at);
}

// How far a voxel of the cell is from the frame's first, along one axis.
DEVICE_INLINE int64_t voxel_place(const CellGrid &grid, const Cell &cell,
                                  const int (&voxel)[CELL_AXES], int axis) {
    return axis < CELL_AXES ? (int64_t)cell.index[axis] * grid.extent[axis] + voxel[axis]
                            : cell.index[axis];
}

// `layers` is how many layers the stencil is to serve. A shift moves it one index for each.
DEVICE_INLINE Stencil stencil_locate(const WarpArguments &warp, const Cell &cell,
                                     const int (&voxel)[CELL_AXES], int layers) {
    Stencil stencil = {voxel_address(warp.source, cell, voxel[LANE], voxel[LINE], voxel[LAYER])};
    stencil.is_held = true;
#pragma unroll
    for (int which = 0; which < COORDINATES; which++) {
        if (which < warp.unused)
            continue;
        const WarpCoordinate &along = warp.coordinate[which];
        const char *at =
            voxel_address(along.positions, cell, voxel[LANE], voxel[LINE], voxel[LAYER]);
        int64_t position =
            along.offset + position_warp_term(warp.is_shift, position_load(along.positions, at));
        if (warp.is_shift) {
#pragma unroll
            for (int axis = 0; axis < AXES; axis++)
                position +=
                    along.slope[axis] * POSITION_ONE * voxel_place(warp.grid, cell, voxel, axis);
        }
        int64_t further = along.slope[LAYER] * (layers - 1);
        int64_t last = position + further * POSITION_ONE;
        int64_t first = position_first_tap(position, along.order) - along.held;
        stencil.is_outside |= last < along.lowest || position > along.highest;
        stencil.is_held &= position >= along.lowest && last <= along.highest && first >= 0 &&
                           first + further + along.order < along.count;
        stencil.first[which] = first;
        stencil.position[which] = (uint32_t)position;
    }
    return stencil;
}

// The bytes from a stencil's base to one tap along one coordinate, or FILL_OFFSET.
DEVICE_INLINE int64_t tap_offset(const WarpArguments &warp, const Stencil &stencil, int which,
                                 int tap) {
    const WarpCoordinate &along = warp.coordinate[which];
    int64_t place = stencil.first[which] + tap;
    if (!stencil.is_held && (uint64_t)place >= (uint64_t)along.count) {
        place = mode_extend(warp.mode, place + along.held, along.length) - along.held;
        if ((uint64_t)place >= (uint64_t)along.count)
            return FILL_OFFSET;
    }
    return place * along.step;
}

template <typename Real> DEVICE_INLINE Real tap_weight(int order, uint32_t position, int tap) {
    Real weights[4] = {};
    weights_make(order, position, weights);
    return tap == 0 ? weights[0] : tap == 1 ? weights[1] : tap == 2 ? weights[2] : weights[3];
}

DEVICE_INLINE float sample_value(float sample) {
    return sample;
}

// Converting from 16 bits takes a slower instruction than this does.
DEVICE_INLINE float sample_value(uint16_t sample) {
    return __uint_as_float(0x4b000000U | sample) - 0x1p23F;
}

template <typename Word, int N> using Run = Fragment<Word, 1, N, LINE>;

// Interpolates along coordinate WHICH and those after it. A sum starts from minus zero, since
// adding plus zero would change a first product of minus zero.
template <int WHICH, typename Word, int N>
DEVICE_INLINE void run_blend(Run<Word, N> &run, const WarpArguments &warp, const Stencil &stencil,
                             int64_t offset) {
    if constexpr (WHICH == COORDINATES) {
        if (offset_is_fill(offset))
            return words_change(run.word, [&](Word) { return (Word)warp.tail.fill; });
        fragment_load(run, warp.run, (char *)stencil.base + offset);
        if (!warp.tail.copies_bits)
            words_decode(run.word, warp.run.type);
    } else {
        using Real = RealOf<Word>;
        int order = warp.coordinate[WHICH].order;
        words_change(run.word, [](Word) { return word_of((Real)-0.0); });
#pragma unroll 1
        for (int tap = 0; tap <= order; tap++) {
            Run<Word, N> term;
            term.valid = run.valid;
            run_blend<WHICH + 1>(term, warp, stencil,
                                 offset + tap_offset(warp, stencil, WHICH, tap));
            if (order == 0)
                return (void)memcpy(run.word, term.word, sizeof run.word);
            Real weight = tap_weight<Real>(order, stencil.position[WHICH], tap);
#pragma unroll
            for (int i = 0; i < N; i++)
                run.word[i] = word_of(fma(weight, real_of(term.word[i]), real_of(run.word[i])));
        }
    }
}

// The same for a whole run at order 1 on two axes, whose taps are all held and lie in pairs side by
// side. That is the usual case. It needs half of the addresses, and requests all samples at once.
template <typename Voxel, int N>
DEVICE_INLINE void run_blend_bilinear(Run<uint32_t, N> &run, const WarpArguments &warp,
                                      const Stencil &stencil) {
    int64_t row_step = warp.coordinate[MIDDLE].step;
    const char *at =
        stencil.base + stencil.first[MIDDLE] * row_step + stencil.first[FAST] * sizeof(Voxel);
    Voxel samples[N][2][2];
#pragma unroll
    for (int i = 0; i < N; i++, at += warp.run.stride[LAYER])
#pragma unroll
        for (int tap = 0; tap < 4; tap++)
            samples[i][tap / 2][tap % 2] =
                global_load<Voxel>(at + tap / 2 * row_step + tap % 2 * sizeof(Voxel));
    float down = weight_f32(position_fraction(stencil.position[MIDDLE]));
    float across = weight_f32(position_fraction(stencil.position[FAST]));
#pragma unroll
    for (int i = 0; i < N; i++)
        run.word[i] = word_of(lerp_f32(
            lerp_f32(sample_value(samples[i][0][0]), sample_value(samples[i][0][1]), across),
            lerp_f32(sample_value(samples[i][1][0]), sample_value(samples[i][1][1]), across),
            down));
}

template <int FIRST, typename Word, int N>
DEVICE_INLINE void run_blend_quickest(Run<Word, N> &run, const WarpArguments &warp,
                                      const Stencil &stencil) {
    if constexpr (!IS_WIDE<Word> && N > 1)
        if (warp.is_bilinear && stencil.is_held && run.valid >> (N - 1))
            return warp.run.size == 4 ? run_blend_bilinear<float>(run, warp, stencil)
                                      : run_blend_bilinear<uint16_t>(run, warp, stencil);
    run_blend<FIRST>(run, warp, stencil, 0);
}

// Computes and stores up to N layers of one thread, from voxel[LAYER] on.
template <int FIRST, typename Word, int N>
DEVICE_INLINE void run_make(const WarpArguments &warp, const Cell &cell,
                            const int (&voxel)[CELL_AXES], const Stencil &stencil,
                            LossCounts &losses) {
    Run<Word, N> run;
    run.set_extent(1, cell.extent[LAYER] - voxel[LAYER]);
    if (stencil.is_outside)
        words_change(run.word, [&](Word) { return (Word)warp.tail.fill; });
    else
        run_blend_quickest<FIRST>(run, warp, stencil);
    fragment_finish(run, warp.tail, cell, voxel[LANE], voxel[LINE], voxel[LAYER], losses);
}

template <typename Word>
DEVICE_INLINE void layers_make(const WarpArguments &warp, const Cell &cell, int lane, int line,
                               LossCounts &losses) {
    int voxel[CELL_AXES] = {lane, line, 0}, layers = cell.extent[LAYER];
    if (warp.has_runs) {
        Stencil stencil = stencil_locate(warp, cell, voxel, layers);
        if (stencil.is_held || stencil.is_outside || !warp.is_shift) {
#pragma unroll 1
            for (; voxel[LAYER] < layers; voxel[LAYER] += RUN) {
                run_make<MIDDLE, Word, RUN>(warp, cell, voxel, stencil, losses);
                stencil.base += RUN * warp.run.stride[LAYER];
            }
            return;
        }
    }
#pragma unroll 1
    for (; voxel[LAYER] < layers; voxel[LAYER]++)
        run_make<SLOW, Word, 1>(warp, cell, voxel, stencil_locate(warp, cell, voxel, 1), losses);
}

template <typename Word>
static __global__ void __launch_bounds__(THREADS, IS_WIDE<Word> ? 1 : 2)
    warp_run(const __grid_constant__ WarpArguments warp, Counters *counters) {
    Cell cell = grid_cell(warp.grid, blockIdx.x);
    int lane = threadIdx.x % warp.grid.extent[LANE], line = threadIdx.x / warp.grid.extent[LANE];
    LossCounts losses = {};
    if (lane < cell.extent[LANE] && line < cell.extent[LINE])
        layers_make<Word>(warp, cell, lane, line, losses);
    losses_report(losses, counters);
}

// Whether a thread's stencil moves evenly along this axis of the kernel.
static bool axis_has_runs(const Kernel *kernel, int axis) {
    const Resample *resample = &kernel->recipe.resample;
    for (int row = 0; row < resample->axis_count; row++)
        if (kernel->positions[row].stride[axis] != 0)
            return false;
    return resample->axis_count < COORDINATES && kernel->target.box.count[axis] >= LEAST_RUN;
}

// Makes LAYER the longest axis that has runs, if any but LANE has.
static bool frame_place_runs(Frame *frame, const Kernel *kernel) {
    int best = LANE;
    for (int axis = LINE; axis < AXES; axis++)
        if (axis_has_runs(kernel, frame->axes[axis].axis) &&
            (best == LANE || frame->axes[axis].count > frame->axes[best].count))
            best = axis;
    if (best != LANE)
        frame_promote(frame, best == LINE ? LAYER : best, best == LINE ? LINE : LAYER);
    return best != LANE;
}

// Addresses a view that the frame lacks. It is given by its first voxel and its strides.
static CellView cell_view_of(Frame frame, const CellGrid *grid, const View *view) {
    frame.data[VIEW_SOURCE] = view->data;
    frame.type[VIEW_SOURCE] = view->type;
    for (FrameAxis &axis : frame.axes)
        axis.stride[VIEW_SOURCE] = view->stride[axis.axis];
    return cell_view_make(&frame, grid, VIEW_SOURCE);
}

static WarpCoordinate coordinate_make(const Kernel *kernel, const Frame *frame,
                                      const CellGrid *grid, int row) {
    const Resample *resample = &kernel->recipe.resample;
    int axis = resample->axis[row];
    int64_t slack = position_slack(resample->mode, resample->order);
    View positions = view_part(&kernel->positions[row], &kernel->target.box);
    WarpCoordinate coordinate = {
        cell_view_of(*frame, grid, &positions),
        resample->order,
        {},
        position_of(resample, row, kernel->target.box.start),
        -slack,
        (resample->length[row] - 1) * POSITION_ONE + slack,
        resample->length[row],
        kernel->source.box.start[axis],
        box_voxels(&kernel->source.box) > 0 ? kernel->source.box.count[axis] : 0,
        kernel->source.stride[axis]};
    coordinate.slope[frame_find(frame, axis)] = resample->is_shift;
    return coordinate;
}

static void arguments_set_source(WarpArguments *warp, const Kernel *kernel, const Frame *frame) {
    const Resample *resample = &kernel->recipe.resample;
    View batch = kernel->source;
    warp->unused = COORDINATES - resample->axis_count;
    for (int which = 0; which < warp->unused; which++)
        warp->coordinate[which].count = 1;
    for (int row = 0; row < resample->axis_count; row++) {
        warp->coordinate[warp->unused + row] = coordinate_make(kernel, frame, &warp->grid, row);
        batch.stride[resample->axis[row]] = 0;
    }
    batch.data = view_at(&batch, kernel->target.box.start);
    warp->run = warp->source = cell_view_of(*frame, &warp->grid, &batch);
    warp->is_bilinear = resample->axis_count == 2 && resample->order == 1 &&
                        (batch.type == DTYPE_F32 || batch.type == DTYPE_U16) &&
                        warp->coordinate[FAST].step == dtype_size(batch.type);
    if (resample->is_shift)
        warp->run.stride[LAYER] = kernel->source.stride[frame->axes[LAYER].axis];
}

bool launch_warp(const Kernel *kernel, Launch *launch) {
    if (kernel->recipe.primitive != PRIMITIVE_WARP)
        return false;
    Frame frame = frame_make(kernel);
    WarpArguments warp = {};
    warp.mode = kernel->recipe.resample.mode;
    warp.is_shift = kernel->recipe.resample.is_shift;
    warp.has_runs = frame_place_runs(&frame, kernel);
    int lanes = warp.is_shift ? SHIFT_LANES : WARP_LANES;
    while (lanes / 2 >= frame.axes[LANE].count)
        lanes /= 2;
    while (lanes < THREADS && THREADS / lanes / 2 >= frame.axes[LINE].count)
        lanes *= 2;
    int layers = !warp.has_runs ? (int)RUN : warp.is_shift ? SHIFT_LAYERS : WARP_LAYERS;
    const int extent[CELL_AXES] = {lanes, THREADS / lanes, layers};
    if (!grid_make(&frame, extent, &warp.grid) ||
        !tail_make(kernel, &frame, &warp.grid, &warp.tail))
        return false;
    arguments_set_source(&warp, kernel, &frame);
    return launch_set(launch, warp.tail.is_wide ? warp_run<uint64_t> : warp_run<uint32_t>, warp,
                      warp.grid.total);
}
