// The `halve` path bins 8- or 16-bit integers by 2 along their rows, and by up to 4 across them, as
// the levels of a pyramid do. Such totals are exact in int32 and in float32, so their order does
// not matter, and a thread can take whole quads of each row.
#include "kernels/cuda/fragment.cuh"

enum { HALVE_LINES = 2, MAX_BIN_ROWS = 4 };

struct HalveArguments {
    CellGrid grid;
    Tail tail; // Its view of the source leads to each voxel's first sample.
    int row_count;
    int64_t row_offset[MAX_BIN_ROWS]; // From a bin's first row.
    float scale;                      // The inverse of the divisor, which is a power of two.
};

template <Reducer REDUCER> DEVICE_INLINE int32_t integer_combine(int32_t a, int32_t b) {
    return REDUCER == REDUCE_SUM ? a + b : REDUCER == REDUCE_MIN ? min(a, b) : max(a, b);
}

// Gives the QUAD results of one line, of which the first `width` are voxels of the target. A quad
// is read only if some of it belongs to those.
template <typename Voxel, Reducer REDUCER>
DEVICE_INLINE void halve_line(const HalveArguments &halve, const char *at, int width,
                              uint32_t *word) {
    Quad<Voxel> quad[MAX_BIN_ROWS][2] = {};
#pragma unroll
    for (int row = 0; row < MAX_BIN_ROWS; row++)
#pragma unroll
        for (int half = 0; half < 2; half++)
            if (row < halve.row_count && 2 * half < width)
                quad[row][half].load(at + halve.row_offset[row] + half * Quad<Voxel>::BYTES);
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
        int32_t total = 0;
#pragma unroll
        for (int row = 0; row < MAX_BIN_ROWS; row++) {
            const Quad<Voxel> &pairs = quad[row][i / 2];
            int32_t pair =
                integer_combine<REDUCER>((Voxel)pairs.template get<uint32_t>(i % 2 * 2),
                                         (Voxel)pairs.template get<uint32_t>(i % 2 * 2 + 1));
            if (row < halve.row_count)
                total = row == 0 ? pair : integer_combine<REDUCER>(total, pair);
        }
        word[i] = word_of((float)total * halve.scale);
    }
}

template <typename Voxel, Reducer REDUCER>
static __global__ void __launch_bounds__(THREADS)
    halve_run(const __grid_constant__ HalveArguments halve, Counters *counters) {
    uint32_t number = blockIdx.x * THREADS + threadIdx.x;
    LossCounts losses = {};
    if (number < halve.grid.total) {
        Cell cell = grid_cell(halve.grid, number);
        const CellView &source = halve.tail.views[VIEW_SOURCE];
        Fragment<uint32_t, QUAD, HALVE_LINES> fragment;
        fragment.set_extent(cell.extent[LANE], cell.extent[LINE]);
#pragma unroll
        for (int line = 0; line < HALVE_LINES; line++)
            halve_line<Voxel, REDUCER>(halve, voxel_address(source, cell, 0, line, 0),
                                       line < cell.extent[LINE] ? cell.extent[LANE] : 0,
                                       &fragment.word[line * QUAD]);
        fragment_finish(fragment, halve.tail, cell, 0, 0, 0, losses);
    }
    losses_report(losses, counters);
}

template <Reducer REDUCER> static auto halve_function(DType type) {
    return type == DTYPE_U8    ? halve_run<uint8_t, REDUCER>
           : type == DTYPE_I8  ? halve_run<int8_t, REDUCER>
           : type == DTYPE_U16 ? halve_run<uint16_t, REDUCER>
                               : halve_run<int16_t, REDUCER>;
}

static bool recipe_suits(const Kernel *kernel) {
    const Reduce *reduce = &kernel->recipe.reduce;
    int exponent = 0;
    return kernel->recipe.primitive == PRIMITIVE_REDUCE && !kernel_is_wide(kernel) &&
           !dtype_is_float(kernel->source.type) && dtype_size(kernel->source.type) <= 2 &&
           !reduce->adds_to_target && extent_voxels(reduce->factor) <= 2 * MAX_BIN_ROWS &&
           frexp(reduce->divisor, &exponent) == 0.5;
}

// Lists the rows of a bin. Returns false unless every bin is whole, and made of pairs of
// neighbours in rows that start on a quad.
static bool bin_rows_find(const Kernel *kernel, const Frame *frame, HalveArguments *halve) {
    const View *source = &kernel->source;
    const int64_t *factor = kernel->recipe.reduce.factor;
    int lane_axis = frame->axes[LANE].axis, size = dtype_size(source->type);
    if (factor[lane_axis] != 2 || source->stride[lane_axis] != size ||
        (intptr_t)frame->data[VIEW_SOURCE] % (QUAD * size) != 0)
        return false;
    halve->row_count = 1;
    halve->row_offset[0] = 0;
    for (int axis = 0; axis < AXES; axis++) {
        const Box *box = &kernel->target.box;
        if ((box->start[axis] + box->count[axis]) * factor[axis] >
            source->box.start[axis] + source->box.count[axis])
            return false;
        if (axis == lane_axis || box->count[axis] * factor[axis] == 1)
            continue;
        if (source->stride[axis] % (QUAD * size) != 0)
            return false;
        int earlier = halve->row_count;
        for (; halve->row_count < earlier * factor[axis]; halve->row_count++)
            halve->row_offset[halve->row_count] =
                halve->row_offset[halve->row_count - earlier] + source->stride[axis];
    }
    return true;
}

bool launch_halve(const Kernel *kernel, Launch *launch) {
    if (!recipe_suits(kernel))
        return false;
    Frame frame = frame_make_reduction(kernel);
    HalveArguments halve = {};
    halve.scale = (float)(1 / kernel->recipe.reduce.divisor);
    Reducer reducer = kernel->recipe.reduce.reducer;
    DType type = kernel->source.type;
    auto function = reducer == REDUCE_SUM   ? halve_function<REDUCE_SUM>(type)
                    : reducer == REDUCE_MIN ? halve_function<REDUCE_MIN>(type)
                                            : halve_function<REDUCE_MAX>(type);
    const int extent[CELL_AXES] = {QUAD, HALVE_LINES, 1};
    return bin_rows_find(kernel, &frame, &halve) && grid_make(&frame, extent, &halve.grid) &&
           tail_make(kernel, &frame, &halve.grid, &halve.tail) &&
           launch_set(launch, function, halve, divide_up(halve.grid.total, THREADS));
}
