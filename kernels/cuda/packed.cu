// The `packed` path adds or subtracts two volumes of 8- or 16-bit integers, and keeps their type.
// Memory delivers such small voxels faster than they can be converted one by one, so this uses
// saturating arithmetic on whole words of them. Their sums are exact in either working type, so the
// bits are the same as the reference's.
#include "kernels/cuda/vector_reader.cuh"

struct PackedArguments {
    CellGrid grid;
    CellView target;
    VectorReader source, operand;
};

template <DType TYPE> DEVICE_INLINE uint32_t packed_saturating(bool adds, uint32_t a, uint32_t b) {
    switch (TYPE) {
    case DTYPE_U8: return adds ? __vaddus4(a, b) : __vsubus4(a, b);
    case DTYPE_I8: return adds ? __vaddss4(a, b) : __vsubss4(a, b);
    case DTYPE_U16: return adds ? __vaddus2(a, b) : __vsubus2(a, b);
    default: return adds ? __vaddss2(a, b) : __vsubss2(a, b);
    }
}

// Sets the lowest bit of each voxel that saturated, which is where wrapping round gives another
// result.
template <DType TYPE>
DEVICE_INLINE uint32_t packed_losses(bool adds, uint32_t a, uint32_t b, uint32_t result) {
    if (dtype_size(TYPE) == 1)
        return __vsetne4(result, adds ? __vadd4(a, b) : __vsub4(a, b));
    return __vsetne2(result, adds ? __vadd2(a, b) : __vsub2(a, b));
}

template <DType TYPE, bool ADDS>
DEVICE_INLINE void packed_cell(const PackedArguments &packed, const Cell &cell,
                               LossCounts &losses) {
    Fetched source = reader_fetch(packed.source, cell),
            operand = reader_fetch(packed.operand, cell);
    char *to = cell_address(packed.target, cell);
    int bytes = cell.extent[LANE] * dtype_size(TYPE);
#pragma unroll
    for (int line = 0; line < READER_LINES; line++, to += packed.target.stride[LINE]) {
        uint32_t a[VECTOR_WORDS], b[VECTOR_WORDS], result[VECTOR_WORDS], saturated = 0;
        reader_vector(packed.source, source, line, a);
        reader_vector(packed.operand, operand, line, b);
#pragma unroll
        for (int i = 0; i < VECTOR_WORDS; i++) {
            result[i] = packed_saturating<TYPE>(ADDS, a[i], b[i]);
            uint32_t in_row = __funnelshift_lc(~0U, 0, max(0, 8 * (bytes - 4 * i)));
            saturated += (packed_losses<TYPE>(ADDS, a[i], b[i], result[i]) & in_row) << i;
        }
        if (line < cell.extent[LINE]) {
            vector_store(to, result, bytes, Exponents{}, losses);
            losses.saturated += __popc(saturated);
        }
    }
}

template <DType TYPE, bool ADDS>
static __global__ void __launch_bounds__(THREADS)
    packed_run(const __grid_constant__ PackedArguments packed, Counters *counters) {
    uint32_t number = blockIdx.x * THREADS + threadIdx.x;
    LossCounts losses = {};
    if (number < packed.grid.total)
        packed_cell<TYPE, ADDS>(packed, grid_cell(packed.grid, number), losses);
    losses_report(losses, counters);
}

template <bool ADDS> static auto packed_function(DType type) {
    return type == DTYPE_U8    ? packed_run<DTYPE_U8, ADDS>
           : type == DTYPE_I8  ? packed_run<DTYPE_I8, ADDS>
           : type == DTYPE_U16 ? packed_run<DTYPE_U16, ADDS>
                               : packed_run<DTYPE_I16, ADDS>;
}

bool launch_packed(const Kernel *kernel, Launch *launch) {
    const Recipe *recipe = &kernel->recipe;
    DType type = kernel->target.type;
    OpCode code = recipe->op[0].code;
    Frame frame;
    PackedArguments packed;
    if (recipe->op_count != 1 || (code != OP_ADD && code != OP_SUBTRACT) ||
        recipe->op[0].operand != 0 || dtype_is_float(type) || dtype_size(type) > 2 ||
        !frame_make_copy(kernel, &frame) || !reader_grid(&frame, &packed.grid))
        return false;
    packed.target = cell_view_make(&frame, &packed.grid, VIEW_TARGET);
    packed.source = reader_make(&frame, &packed.grid, VIEW_SOURCE);
    packed.operand = reader_make(&frame, &packed.grid, VIEW_OPERAND);
    auto function = code == OP_ADD ? packed_function<true>(type) : packed_function<false>(type);
    return launch_set(launch, function, packed, divide_up(packed.grid.total, THREADS));
}
