// Resampling along three axes. A block fills a cube, whose footprint is the smallest for its size.
#include "kernels/cuda/site.cuh"

template <typename Word>
DEVICE_INLINE void cube_stage(Words<Word, 1> *samples, const Site &site,
                              const Footprint &footprint) {
#pragma unroll 1
    for (int i = threadIdx.x; i < site.square_count; i += THREADS) {
        Corner corner = square_corner<VOLUME>(footprint, site.square[i]);
        Square<Word> square;
        site_load(square, site, footprint, corner);
        auto *to =
            &samples[corner.z * footprint.pitch[Z] + corner.y * footprint.pitch[Y] + corner.x];
#pragma unroll
        for (int z = 0; z < QUAD; z++, to += footprint.pitch[Z])
            if (corner.z + z < footprint.side[Z])
                *(Words<Word, QUAD> *)to = square_row(square, z);
    }
}

template <typename Word, int ORDER>
static __global__ void __launch_bounds__(THREADS, resident_blocks<Word>(3))
    volume_run(const __grid_constant__ Footprint footprint, Counters *counters) {
    constexpr int LAYERS = ORDER == 3 ? 2 : 8;
    __shared__ Site site;
    auto *samples = shared_array<Words<Word, 1>>();
    Cell cell = grid_cell(footprint.grid, blockIdx.x);
    bool has_inside = site_build<VOLUME>(site, footprint, cell);
    if (has_inside)
        cube_stage(samples, site, footprint);
    __syncthreads();
    int lane = threadIdx.x % VOLUME_SIDE, line = threadIdx.x / VOLUME_SIDE;
    int layers = lane < cell.extent[LANE] && line < cell.extent[LINE] ? cell.extent[LAYER] : 0;
    Point start = point_add(site.term[LANE][lane], site.term[LINE][line]);
    Tally tally;
#pragma unroll 1
    for (int layer = 0; layer < layers; layer += LAYERS) {
        Patch<Word, 1, LAYERS, LINE> patch;
        if (has_inside) {
#pragma unroll
            for (int i = 0; i < LAYERS; i++) {
                Point point = point_add(start, site.term[LAYER][layer + i]);
                patch.word[i] = site_sample<VOLUME, ORDER>(site, footprint, samples, point).word[0];
            }
        } else {
            words_change(patch.word, [&](Word) { return (Word)footprint.tail.fill; });
        }
        patch.set_extent(1, layers - layer);
        patch_finish(patch, footprint.tail, cell, lane, line, layer, tally);
    }
    tally_report(tally, counters);
}

bool launch_volume(const Kernel *kernel, Launch *launch) {
    return footprint_launch(
        kernel, VOLUME,
        {{volume_run<uint32_t, 0>, volume_run<uint32_t, 1>, volume_run<uint32_t, 3>},
         {volume_run<uint64_t, 0>, volume_run<uint64_t, 1>, volume_run<uint64_t, 3>}},
        launch);
}
