// The `move` path copies bits where source and target are contiguous along the same axis, as in
// flips, crops and swaps of slow axes. Each thread moves one vector of 16 bytes in each of two
// lines.
#include "kernels/cuda/vector_reader.cuh"

struct MoveArguments {
    CellGrid grid;
    CellView target;
    VectorReader source;
    Exponents exponents;
};

DEVICE_INLINE void move_cell(const MoveArguments &move, const Cell &cell, LossCounts &losses) {
    Fetched fetched = reader_fetch(move.source, cell);
    char *to = cell_address(move.target, cell);
#pragma unroll
    for (int line = 0; line < READER_LINES; line++, to += move.target.stride[LINE]) {
        uint32_t word[VECTOR_WORDS];
        reader_vector(move.source, fetched, line, word);
        if (line < cell.extent[LINE])
            vector_store(to, word, cell.extent[LANE] * move.target.size, move.exponents, losses);
    }
}

static __global__ void __launch_bounds__(THREADS)
    move_run(const __grid_constant__ MoveArguments move, Counters *counters) {
    uint32_t number = blockIdx.x * THREADS + threadIdx.x;
    LossCounts losses = {};
    if (number < move.grid.total)
        move_cell(move, grid_cell(move.grid, number), losses);
    losses_report(losses, counters);
}

bool launch_move(const Kernel *kernel, Launch *launch) {
    Frame frame;
    MoveArguments move;
    if (!kernel->recipe.copies_bits || !frame_make_copy(kernel, &frame) ||
        !reader_grid(&frame, &move.grid))
        return false;
    move.target = cell_view_make(&frame, &move.grid, VIEW_TARGET);
    move.source = reader_make(&frame, &move.grid, VIEW_SOURCE);
    move.exponents = exponents_make(kernel);
    return launch_set(launch, move_run, move, divide_up(move.grid.total, THREADS));
}
