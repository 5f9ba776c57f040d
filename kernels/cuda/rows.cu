// The `rows` path runs a resampling that leaves the rows of source and target whole, as a rotation
// in the two slow axes does. All voxels of a row then have the same taps and weights. A block
// tabulates those for a tile of 8 x 8 rows, and interpolates along the rows straight from global
// memory. The taps that neighbouring rows share come from the cache.
#include "kernels/cuda/samples.cuh"

// Each four rows of a tile are shared by ROW_THREADS threads, which advance by STEP_LANES at a
// time.
enum { ROW_THREADS = 16, TILE_LINES = 8, TILE_ROWS = QUAD * THREADS / ROW_THREADS };
enum { STEP_LANES = QUAD * ROW_THREADS, LEAST_LANES = 16, MOST_LANES = 1536, MAX_TAPS = 4 };
// The two coordinates. FAST is interpolated first. If only one axis is resampled, SLOW is a batch
// axis.
enum { SLOW, FAST, COORDINATES };

struct RowsArguments {
    CellGrid grid;
    Tail tail;
    IndexedSource source;
    Coordinate coordinate[COORDINATES];
};

// The taps of each row of a tile, in shared memory.
template <typename Word> struct alignas(VECTOR_BYTES) RowTaps {
    int64_t offset[COORDINATES][MAX_TAPS][TILE_ROWS];
    RealOf<Word> weight[COORDINATES][MAX_TAPS][TILE_ROWS];
    bool is_outside[COORDINATES][TILE_ROWS];
};

template <typename Word>
DEVICE_INLINE void taps_tabulate(RowTaps<Word> &taps, const RowsArguments &rows, const Cell &cell,
                                 int which, int row) {
    const Coordinate &coordinate = rows.coordinate[which];
    int line = min(row % TILE_LINES, cell.extent[LINE] - 1),
        layer = min(row / TILE_LINES, cell.extent[LAYER] - 1);
    int64_t position = coordinate.offset +
                       position_term(coordinate.slope[LINE],
                                     cell_index(rows.source, rows.grid, cell, LINE, line)) +
                       position_term(coordinate.slope[LAYER],
                                     cell_index(rows.source, rows.grid, cell, LAYER, layer));
    bool is_outside = position < coordinate.lowest || position > coordinate.highest;
    taps.is_outside[which][row] = is_outside;
    RealOf<Word> weights[MAX_TAPS] = {1};
    if (coordinate.order > 0)
        weights_make(coordinate.order, (uint32_t)position, weights);
#pragma unroll
    for (int tap = 0; tap < MAX_TAPS; tap++)
        taps.weight[which][tap][row] = weights[tap];
    int64_t first = position_first_tap(position, coordinate.order);
    int64_t rest = which == SLOW ? cell_offset<CELL_AXES>(rows.source, cell) : 0;
#pragma unroll 1
    for (int tap = 0; tap <= coordinate.order; tap++) {
        int64_t index = mode_extend(coordinate.mode, first + tap, coordinate.length);
        taps.offset[which][tap][row] =
            is_outside ? FILL_OFFSET
                       : rest + sample_offset(rows.source.axis[coordinate.axis], index);
    }
}

template <typename Word>
DEVICE_INLINE int64_t taps_offset(const RowTaps<Word> &taps, int slow, int fast, int row) {
    return taps.offset[SLOW][slow][row] + taps.offset[FAST][fast][row];
}

// A sum starts from minus zero, since adding plus zero would change a first product of minus zero.
template <typename Word> DEVICE_INLINE void square_start_sum(Square<Word> &sum) {
    words_change(sum.word, [](Word) { return word_of((RealOf<Word>)-0.0); });
}

template <typename Word>
DEVICE_INLINE void square_add(Square<Word> &sum, const Square<Word> &term,
                              const RealOf<Word> *weight) {
#pragma unroll
    for (int i = 0; i < QUAD * QUAD; i++)
        sum.word[i] = word_of(fma(weight[i / QUAD], real_of(term.word[i]), real_of(sum.word[i])));
}

// Interpolates a square whose four rows start at `row` of the tile. column(i) gives the offset of
// its lane i.
template <typename Word, typename Column>
DEVICE_INLINE void square_blend(Square<Word> &square, const RowsArguments &rows,
                                const RowTaps<Word> &taps, int row, Column column) {
    square_start_sum(square);
#pragma unroll 1
    for (int slow = 0; slow <= rows.coordinate[SLOW].order; slow++) {
        Square<Word> sum, samples;
        square_start_sum(sum);
#pragma unroll 1
        for (int fast = 0; fast <= rows.coordinate[FAST].order; fast++) {
            int64_t offset[QUAD];
#pragma unroll
            for (int i = 0; i < QUAD; i++)
                offset[i] = taps_offset(taps, slow, fast, row + i);
            square_load(samples, rows.source, rows.tail, offset, column);
            if (rows.coordinate[FAST].order == 0) {
                memcpy(square.word, samples.word, sizeof square.word);
                return;
            }
            square_add(sum, samples, &taps.weight[FAST][fast][row]);
        }
        square_add(square, sum, &taps.weight[SLOW][slow][row]);
    }
}

// The same for order 1 in both coordinates, where all taps are whole quads and none is fill. It is
// for uint8 and uint16, which are common. Their quads are so small that memory is kept busy only if
// all sixteen are requested before any is used.
template <typename Voxel, typename Word>
DEVICE_INLINE void square_blend_linear(Square<Word> &square, const RowsArguments &rows,
                                       const RowTaps<Word> &taps, int row, const char *lowest) {
    Quad<Voxel> quads[2][2][QUAD];
#pragma unroll
    for (int tap = 0; tap < 4; tap++)
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            quads[tap / 2][tap % 2][i].load(lowest + taps_offset(taps, tap / 2, tap % 2, row + i));
    square_start_sum(square);
#pragma unroll
    for (int slow = 0; slow < 2; slow++) {
        Square<Word> sum, samples;
        square_start_sum(sum);
#pragma unroll
        for (int fast = 0; fast < 2; fast++) {
            quads_unpack(quads[slow][fast], rows.source.quad_span < 0, samples.word);
            words_cast<Word>(samples.word);
            square_add(sum, samples, &taps.weight[FAST][fast][row]);
        }
        square_add(square, sum, &taps.weight[SLOW][slow][row]);
    }
}

template <typename Word>
DEVICE_INLINE bool square_is_linear(const RowsArguments &rows, const RowTaps<Word> &taps, int row) {
    DType type = rows.source.type;
    if (IS_WIDE<Word> || (type != DTYPE_U8 && type != DTYPE_U16) ||
        rows.coordinate[SLOW].order != 1)
        return false;
    bool has_fill = false;
#pragma unroll
    for (int i = 0; i < 2 * QUAD; i++)
        has_fill |= offset_is_fill(taps_offset(taps, i % 2, i % 2, row + i / 2));
    return !has_fill;
}

// Brings the next step's samples to the L2 cache. Neighbouring threads each prefetch a different
// tap.
template <typename Word>
DEVICE_INLINE void square_prefetch(const RowsArguments &rows, const RowTaps<Word> &taps, int row,
                                   int64_t column) {
    int slow = rows.coordinate[SLOW].order > 0 ? threadIdx.x % 2 : 0;
    int fast = rows.coordinate[FAST].order > 0 ? threadIdx.x / 2 % 2 : 0;
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
        int64_t offset = taps_offset(taps, slow, fast, row + i);
        if (!offset_is_fill(offset))
            global_prefetch(rows.source.data + column + offset);
    }
}

// A mask of the square's voxels whose positions are outside the source.
template <typename Word> DEVICE_INLINE uint32_t square_outside(const RowTaps<Word> &taps, int row) {
    uint32_t outside = 0;
#pragma unroll
    for (int i = 0; i < QUAD; i++)
        if (taps.is_outside[SLOW][row + i] || taps.is_outside[FAST][row + i])
            outside |= ((1U << QUAD) - 1) << i * QUAD;
    return outside;
}

// One thread's share of four rows, which start at this line and layer.
template <typename Word>
DEVICE_INLINE void rows_blend(const RowsArguments &rows, const RowTaps<Word> &taps,
                              const Cell &cell, int line, int layer, LossCounts &losses) {
    int row = layer * TILE_LINES + line, lanes = cell.extent[LANE];
    uint32_t outside = square_outside(taps, row);
    bool is_linear = square_is_linear(rows, taps, row);
    const SourceAxis &along = rows.source.axis[LANE];
    int64_t start = sample_offset(along, cell_index(rows.source, rows.grid, cell, LANE, 0));
#pragma unroll 1
    for (int lane = threadIdx.x % ROW_THREADS * QUAD; lane < lanes; lane += STEP_LANES) {
        auto column = [&](int i) {
            return lane + i < lanes ? start + (lane + i) * along.stride : FILL_OFFSET;
        };
        if (lane + STEP_LANES < lanes)
            square_prefetch(rows, taps, row, column(STEP_LANES));
        Square<Word> square = {};
        const char *quad =
            is_linear ? quad_find(rows.source, column(0), column(QUAD - 1)) : nullptr;
        if (quad && rows.source.size == 1)
            square_blend_linear<uint8_t>(square, rows, taps, row, quad);
        else if (quad)
            square_blend_linear<uint16_t>(square, rows, taps, row, quad);
        else if (outside != (1U << QUAD * QUAD) - 1)
            square_blend(square, rows, taps, row, column);
        if (outside)
            words_replace(square.word, outside, (Word)rows.tail.fill);
        square.set_extent(lanes - lane, cell.extent[LINE] - line);
        fragment_finish(square, rows.tail, cell, lane, line, layer, losses);
    }
}

template <typename Word>
static __global__ void __launch_bounds__(THREADS, IS_WIDE<Word> ? 1 : 2)
    rows_run(const __grid_constant__ RowsArguments rows, Counters *counters) {
    __shared__ RowTaps<Word> taps;
    Cell cell = grid_cell(rows.grid, blockIdx.x);
    if (threadIdx.x < COORDINATES * TILE_ROWS)
        taps_tabulate(taps, rows, cell, threadIdx.x / TILE_ROWS, threadIdx.x % TILE_ROWS);
    __syncthreads();
    int row = threadIdx.x / ROW_THREADS * QUAD, line = row % TILE_LINES, layer = row / TILE_LINES;
    LossCounts losses = {};
    if (line < cell.extent[LINE] && layer < cell.extent[LAYER])
        rows_blend(rows, taps, cell, line, layer, losses);
    losses_report(losses, counters);
}

bool launch_rows(const Kernel *kernel, Launch *launch) {
    const Resample *resample = &kernel->recipe.resample;
    if (kernel->recipe.primitive != PRIMITIVE_RESAMPLE || resample->axis_count > COORDINATES)
        return false;
    Frame frame = frame_make(kernel);
    if (resample_row(resample, frame.axes[LANE].axis) >= 0 ||
        frame.axes[LANE].count < LEAST_LANES ||
        frame_source_axis(&frame, &kernel->source, AXES) != LANE)
        return false;
    for (int axis = LINE, placed = LINE; axis < AXES; axis++)
        if (resample_row(resample, frame.axes[axis].axis) >= 0)
            frame_promote(&frame, axis, placed++);
    RowsArguments rows;
    coordinates_make(resample, &frame, LINE, COORDINATES, rows.coordinate);
    rows.source = source_make(kernel, &frame, LANE);
    int lanes = extent_fit(frame.axes[LANE].count, MOST_LANES, STEP_LANES);
    const int extent[CELL_AXES] = {lanes, TILE_LINES, TILE_ROWS / TILE_LINES};
    return grid_make(&frame, extent, &rows.grid) &&
           tail_make(kernel, &frame, &rows.grid, &rows.tail) &&
           launch_set(launch, rows.tail.is_wide ? rows_run<uint64_t> : rows_run<uint32_t>, rows,
                      rows.grid.total);
}
