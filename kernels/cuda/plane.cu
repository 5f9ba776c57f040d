// Resampling in a plane that crosses the rows, for each slice of a batch. A block keeps its tile of
// points and steps through the slices four at a time. Their samples lie side by side in shared
// memory, so one position, one set of weights and one wide read a tap serve four voxels.
#include "kernels/cuda/site.cuh"

template <typename Word>
DEVICE_INLINE void slices_stage(Words<Word, QUAD> *samples, const Site &site,
                                const Footprint &footprint, int layer) {
#pragma unroll 1
    for (int i = threadIdx.x; i < site.square_count; i += THREADS) {
        Corner corner = square_corner<PLANE>(footprint, site.square[i]);
        corner.z = layer;
        Square<Word> square;
        site_load(square, site, footprint, corner);
#pragma unroll
        for (int x = 0; x < QUAD; x++)
            samples[corner.y * footprint.pitch[Y] + corner.x + x] = square_column(square, x);
    }
}

template <int ORDER, typename Word>
DEVICE_INLINE void slices_blend(Word (&word)[QUAD * QUAD], const Words<Word, QUAD> *samples,
                                const Site &site, const Footprint &footprint, int lane, int line) {
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
        Point point = point_add(site.term[LANE][lane], site.term[LINE][line + i]);
        Words<Word, QUAD> values = site_sample<PLANE, ORDER>(site, footprint, samples, point);
#pragma unroll
        for (int slice = 0; slice < QUAD; slice++)
            word[slice * QUAD + i] = values.word[slice];
    }
}

template <typename Word, int ORDER>
static __global__ void __launch_bounds__(THREADS, resident_blocks<Word>(4))
    plane_run(const __grid_constant__ Footprint footprint, Counters *counters) {
    __shared__ Site site;
    auto *samples = shared_array<Words<Word, QUAD>>();
    Cell cell = grid_cell(footprint.grid, blockIdx.x);
    bool has_inside = site_build<PLANE>(site, footprint, cell);
    int lane = threadIdx.x % PLANE_SIDE, line = threadIdx.x / PLANE_SIDE * QUAD;
    int lines = lane < cell.extent[LANE] ? cell.extent[LINE] - line : 0;
    Tally tally;
#pragma unroll 1
    for (int layer = 0; layer < cell.extent[LAYER]; layer += QUAD) {
        Patch<Word, QUAD, QUAD, LINE> patch;
        if (has_inside) {
            slices_stage(samples, site, footprint, layer);
            __syncthreads();
            slices_blend<ORDER>(patch.word, samples, site, footprint, lane, line);
            __syncthreads();
        } else {
            words_change(patch.word, [&](Word) { return (Word)footprint.tail.fill; });
        }
        patch.set_extent(lines, cell.extent[LAYER] - layer);
        if (patch.valid)
            patch_finish(patch, footprint.tail, cell, lane, line, layer, tally);
    }
    tally_report(tally, counters);
}

bool launch_plane(const Kernel *kernel, Launch *launch) {
    return footprint_launch(
        kernel, PLANE,
        {{plane_run<uint32_t, 0>, plane_run<uint32_t, 1>, plane_run<uint32_t, 3>},
         {plane_run<uint64_t, 0>, plane_run<uint64_t, 1>, plane_run<uint64_t, 3>}},
        launch);
}
