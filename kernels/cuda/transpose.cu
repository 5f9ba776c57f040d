// Copies bits where the source runs along another axis than the target: the LINE axis. A block
// turns one tile in shared memory, so that both sides move in aligned vectors.
#include "kernels/cuda/vector.cuh"

#include <cuda_pipeline_primitives.h>

// The vectors that cover all banks of shared memory once.
enum { BANK_VECTORS = 8 };

struct Transpose {
    Grid grid;
    Walk target, source;
    Exponents exponents;
    int lead; // Lines put before the first real one, so that tiles start on a source vector.
};

template <typename Voxel> struct Tile {
    static constexpr int PER_VECTOR = VECTOR_BYTES / sizeof(Voxel);
    static constexpr int LANES = sizeof(Voxel) <= 2 ? 128 : sizeof(Voxel) == 4 ? 64 : 32;
    static constexpr int LINES = sizeof(Voxel) <= 2 ? 128 : 64;

    Voxel voxel[LANES][LINES];

    // Vectors change places within a row, so that a warp that reads down columns meets every bank.
    __device__ Voxel *at(unsigned lane, unsigned line) {
        return &voxel[lane][line ^ (lane / PER_VECTOR % BANK_VECTORS * PER_VECTOR)];
    }
};

template <typename Voxel>
DEVICE_INLINE void tile_load(Tile<Voxel> &tile, const Walk &source, const Cell &cell) {
    constexpr int ROW_VECTORS = Tile<Voxel>::LINES / Tile<Voxel>::PER_VECTOR,
                  STEP = THREADS / ROW_VECTORS;
    int line = threadIdx.x % ROW_VECTORS * Tile<Voxel>::PER_VECTOR,
        lane = threadIdx.x / ROW_VECTORS;
    const char *from = walk_cell(source, cell) + lane * source.stride[LANE] + line * sizeof(Voxel);
#pragma unroll
    for (int i = 0; i < Tile<Voxel>::LANES / STEP;
         i++, lane += STEP, from += STEP * source.stride[LANE])
        if (lane < cell.extent[LANE] && line < cell.extent[LINE])
            __pipeline_memcpy_async(tile.at(lane, line), from, VECTOR_BYTES);
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

// One vector from a column of the tile.
template <typename Voxel>
DEVICE_INLINE void column_pack(const Voxel *column, uint32_t (&word)[VECTOR_WORDS]) {
    constexpr int LINES = Tile<Voxel>::LINES, PER_WORD = 4 / sizeof(Voxel);
#pragma unroll
    for (int i = 0; i < VECTOR_WORDS; i++) {
        word[i] = PER_WORD ? 0 : (uint32_t)((uint64_t)column[i / 2 * LINES] >> (i % 2 * 32));
#pragma unroll
        for (int part = 0; part < PER_WORD; part++)
            word[i] += (uint32_t)column[(i * PER_WORD + part) * LINES]
                       << (part * 8 * sizeof(Voxel));
    }
}

template <typename Voxel>
DEVICE_INLINE void tile_store(Tile<Voxel> &tile, const Transpose &transpose, const Cell &cell,
                              Tally &tally) {
    constexpr int LANE_STEP = BANK_VECTORS * Tile<Voxel>::PER_VECTOR,
                  LINE_STEP = THREADS / BANK_VECTORS;
    const Walk &target = transpose.target;
    char *corner = walk_cell(target, cell);
    int first_line = cell.index[LINE] == 0 ? transpose.lead : 0;
#pragma unroll
    for (int i = 0; i < Tile<Voxel>::LINES / LINE_STEP; i++) {
#pragma unroll
        for (int j = 0; j < Tile<Voxel>::LANES / LANE_STEP; j++) {
            int line = i * LINE_STEP + threadIdx.x / BANK_VECTORS;
            int lane = j * LANE_STEP + threadIdx.x % BANK_VECTORS * Tile<Voxel>::PER_VECTOR;
            if (line < first_line || line >= cell.extent[LINE] || lane >= cell.extent[LANE])
                continue;
            uint32_t word[VECTOR_WORDS];
            column_pack(tile.at(lane, line), word);
            vector_store(corner + line * target.stride[LINE] + lane * sizeof(Voxel), word,
                         (cell.extent[LANE] - lane) * sizeof(Voxel), transpose.exponents, tally);
        }
    }
}

template <typename Voxel>
static __global__ void __launch_bounds__(THREADS)
    transpose_run(const __grid_constant__ Transpose transpose, Counters *counters) {
    __shared__ __align__(128) Tile<Voxel> tile;
    Cell cell = grid_cell(transpose.grid, blockIdx.x);
    tile_load(tile, transpose.source, cell);
    __syncthreads();
    Tally tally;
    tile_store(tile, transpose, cell, tally);
    tally_report(tally, counters);
}

// Makes the source's contiguous axis the LINE axis, running forwards.
static bool frame_find_line(Frame *frame, int size) {
    for (int axis = LINE; axis < AXES; axis++) {
        if (llabs(frame->axes[axis].stride[VIEW_SOURCE]) != size)
            continue;
        frame_promote(frame, axis, LINE);
        if (frame->axes[LINE].stride[VIEW_SOURCE] < 0)
            frame_flip(frame, LINE);
        return frame_rows_align(frame, VIEW_SOURCE, LINE, VECTOR_BYTES);
    }
    return false;
}

template <typename Voxel>
static bool transpose_prepare(const Kernel *kernel, Frame *frame, Launch *launch) {
    if (!frame_find_line(frame, sizeof(Voxel)))
        return false;
    Transpose transpose;
    transpose.lead = (int)((uintptr_t)frame->data[VIEW_SOURCE] % VECTOR_BYTES / sizeof(Voxel));
    frame->axes[LINE].count += transpose.lead;
    for (int view = 0; view < frame->view_count; view++)
        frame->data[view] -= transpose.lead * frame->axes[LINE].stride[view];
    const int extent[CELL_AXES] = {Tile<Voxel>::LANES, Tile<Voxel>::LINES, 1};
    if (!grid_make(frame, extent, &transpose.grid))
        return false;
    transpose.target = walk_make(frame, &transpose.grid, VIEW_TARGET);
    transpose.source = walk_make(frame, &transpose.grid, VIEW_SOURCE);
    transpose.exponents = exponents_make(kernel);
    return launch_set(launch, transpose_run<Voxel>, transpose, transpose.grid.total);
}

bool launch_transpose(const Kernel *kernel, Launch *launch) {
    Frame frame;
    if (!kernel->recipe.copies_bits || !frame_make_copy(kernel, &frame) ||
        !target_takes_vectors(&frame))
        return false;
    switch (dtype_size(kernel->target.type)) {
    case 1: return transpose_prepare<uint8_t>(kernel, &frame, launch);
    case 2: return transpose_prepare<uint16_t>(kernel, &frame, launch);
    case 4: return transpose_prepare<uint32_t>(kernel, &frame, launch);
    default: return transpose_prepare<uint64_t>(kernel, &frame, launch);
    }
}
