// The `plane` path resamples along one or two axes, for each slice of a batch, where the `rows`
// path cannot. A block locates its tile of points once, and then steps through the slices four at a
// time. The samples of those four lie side by side in shared memory. One position, one set of
// weights and one wide read for each tap therefore serve four voxels.
#include "kernels/cuda/footprint_tables.cuh"

// Loads the footprint of four slices, from `layer` on, into shared memory.
template <typename Word>
DEVICE_INLINE void slices_stage(Words<Word, QUAD> *samples, const FootprintTables &tables,
                                const Footprint &footprint, int layer) {
#pragma unroll 1
    for (int i = threadIdx.x; i < tables.square_count; i += THREADS) {
        Corner corner = square_corner<PLANE>(footprint, tables.square[i]);
        corner.z = layer;
        Square<Word> square;
        footprint_load_square(square, tables, footprint, corner);
#pragma unroll
        for (int x = 0; x < QUAD; x++)
            samples[corner.y * footprint.pitch[Y] + corner.x + x] = square_column(square, x);
    }
}

// Interpolates one thread's voxels: four lines in each of the four slices.
template <int ORDER, typename Word>
DEVICE_INLINE void slices_blend(Word (&word)[QUAD * QUAD], const Words<Word, QUAD> *samples,
                                const FootprintTables &tables, const Footprint &footprint, int lane,
                                int line) {
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
        Point point = point_add(tables.term[LANE][lane], tables.term[LINE][line + i]);
        Words<Word, QUAD> values = point_sample<PLANE, ORDER>(tables, footprint, samples, point);
#pragma unroll
        for (int slice = 0; slice < QUAD; slice++)
            word[slice * QUAD + i] = values.word[slice];
    }
}

template <typename Word, int ORDER>
static __global__ void __launch_bounds__(THREADS, resident_blocks<Word>(4))
    plane_run(const __grid_constant__ Footprint footprint, Counters *counters) {
    __shared__ FootprintTables tables;
    auto *samples = shared_array<Words<Word, QUAD>>();
    Cell cell = grid_cell(footprint.grid, blockIdx.x);
    bool has_inside = tables_build<PLANE>(tables, footprint, cell);
    int lane = threadIdx.x % PLANE_SIDE, line = threadIdx.x / PLANE_SIDE * QUAD;
    int lines = lane < cell.extent[LANE] ? cell.extent[LINE] - line : 0;
    LossCounts losses = {};
#pragma unroll 1
    for (int layer = 0; layer < cell.extent[LAYER]; layer += QUAD) {
        Fragment<Word, QUAD, QUAD, LINE> fragment;
        if (has_inside) {
            slices_stage(samples, tables, footprint, layer);
            __syncthreads();
            slices_blend<ORDER>(fragment.word, samples, tables, footprint, lane, line);
            __syncthreads();
        } else {
            words_change(fragment.word, [&](Word) { return (Word)footprint.tail.fill; });
        }
        fragment.set_extent(lines, cell.extent[LAYER] - layer);
        if (fragment.valid)
            fragment_finish(fragment, footprint.tail, cell, lane, line, layer, losses);
    }
    losses_report(losses, counters);
}

bool launch_plane(const Kernel *kernel, Launch *launch) {
    return footprint_launch(
        kernel, PLANE,
        {{plane_run<uint32_t, 0>, plane_run<uint32_t, 1>, plane_run<uint32_t, 3>},
         {plane_run<uint64_t, 0>, plane_run<uint64_t, 1>, plane_run<uint64_t, 3>}},
        launch);
}
