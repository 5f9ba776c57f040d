// Resampling along three axes. A block fills a cube, whose footprint is the smallest for its size.
#include "kernels/cuda/site.cuh"

#include <cuda_pipeline_primitives.h>

// Goes past the registers, so the thread need not wait for it before it starts the next.
template <typename Word>
DEVICE_INLINE void quad_copy(Words<Word, QUAD> *to, const char *quad, int64_t row, Word fill) {
    if (offset_is_fill(row)) {
        *to = {{fill, fill, fill, fill}};
        return;
    }
#pragma unroll
    for (int byte = 0; byte < (int)sizeof *to; byte += VECTOR_BYTES)
        __pipeline_memcpy_async((char *)to + byte, quad + row + byte, VECTOR_BYTES);
}

template <typename Word>
DEVICE_INLINE void square_stage(Words<Word, QUAD> *quads, const Site &site,
                                const Footprint &footprint, Corner corner) {
    unsigned pitch = (unsigned)footprint.pitch[Z] / QUAD;
    unsigned first = corner.z * pitch + (unsigned)(corner.y * footprint.pitch[Y] + corner.x) / QUAD;
    int layers = footprint.side[Z] - corner.z;
    const char *quad =
        quad_find(footprint.source, site.offset[X][corner.x], site.offset[X][corner.x + QUAD - 1]);
    if (quad && footprint.copies_quads) {
        int64_t row[QUAD];
        site_rows(site, corner, row);
#pragma unroll
        for (int z = 0; z < QUAD; z++)
            if (z < layers)
                quad_copy(&quads[first + z * pitch], quad, row[z], (Word)footprint.tail.fill);
        return;
    }
    Square<Word> square;
    site_load(square, site, footprint, corner);
#pragma unroll
    for (int z = 0; z < QUAD; z++)
        if (z < layers)
            quads[first + z * pitch] = square_row(square, z);
}

template <typename Word>
DEVICE_INLINE void cube_stage(const Site &site, const Footprint &footprint) {
#pragma unroll 1
    for (int i = threadIdx.x; i < site.square_count; i += THREADS)
        square_stage(shared_array<Words<Word, QUAD>>(), site, footprint,
                     square_corner<VOLUME>(footprint, site.square[i]));
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

template <typename Word, int ORDER>
static __global__ void __launch_bounds__(THREADS, resident_blocks<Word>(4))
    volume_run(const __grid_constant__ Footprint footprint, Counters *counters) {
    constexpr int LAYERS = ORDER == 3 ? 2 : 8;
    __shared__ Site site;
    auto *samples = shared_array<Words<Word, 1>>();
    Cell cell = grid_cell(footprint.grid, blockIdx.x);
    bool has_inside = site_build<VOLUME>(site, footprint, cell);
    if (has_inside)
        cube_stage<Word>(site, footprint);
    __syncthreads();
    int lane = threadIdx.x % VOLUME_SIDE, line = threadIdx.x / VOLUME_SIDE;
    int layers = lane < cell.extent[LANE] && line < cell.extent[LINE] ? cell.extent[LAYER] : 0;
    Point start = point_add(site.term[LANE][lane], site.term[LINE][line]);
    Tally tally;
#pragma unroll 1
    for (int layer = 0; layer < layers; layer += LAYERS) {
        Patch<Word, 1, LAYERS, LINE> patch = {};
        if (has_inside) {
#pragma unroll
            for (int i = 0; i < LAYERS; i++) {
                if (i == QUAD && layer + i >= layers) // Cells shrink by this many layers.
                    break;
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
