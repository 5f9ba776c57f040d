// Copies bits where source and target run along the same axis: flips, crops, swaps of slow axes.
#include "kernels/cuda/stream.cuh"

struct Move {
    Grid grid;
    Walk target;
    Stream source;
    Exponents exponents;
};

DEVICE_INLINE void move_cell(const Move &move, const Cell &cell, Tally &tally) {
    Fetched fetched = stream_fetch(move.source, cell);
    char *to = walk_cell(move.target, cell);
#pragma unroll
    for (int line = 0; line < STREAM_LINES; line++, to += move.target.stride[LINE]) {
        uint32_t word[VECTOR_WORDS];
        stream_vector(move.source, fetched, line, word);
        if (line < cell.extent[LINE])
            vector_store(to, word, cell.extent[LANE] * move.target.size, move.exponents, tally);
    }
}

static __global__ void __launch_bounds__(THREADS)
    move_run(const __grid_constant__ Move move, Counters *counters) {
    uint32_t number = blockIdx.x * THREADS + threadIdx.x;
    Tally tally;
    if (number < move.grid.total)
        move_cell(move, grid_cell(move.grid, number), tally);
    tally_report(tally, counters);
}

bool launch_move(const Kernel *kernel, Launch *launch) {
    Frame frame;
    Move move;
    if (!kernel->recipe.copies_bits || !frame_make_copy(kernel, &frame) ||
        !stream_grid(&frame, &move.grid))
        return false;
    move.target = walk_make(&frame, &move.grid, VIEW_TARGET);
    move.source = stream_make(&frame, &move.grid, VIEW_SOURCE);
    move.exponents = exponents_make(kernel);
    return launch_set(launch, move_run, move, divide_up(move.grid.total, THREADS));
}
