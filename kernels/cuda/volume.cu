// The `volume` path resamples along three axes. A block computes a cell that is nearly a cube,
// since that shape has the smallest footprint for its number of voxels. Each thread interpolates
// one line of voxels along LAYER.
#include "kernels/cuda/footprint_tables.cuh"

#include <cuda_pipeline_primitives.h>

// Copies a quad to shared memory asynchronously. It does not pass through registers, so the thread
// can start the next copy without waiting for this one.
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
DEVICE_INLINE void square_stage(Words<Word, QUAD> *quads, const FootprintTables &tables,
                                const Footprint &footprint, Corner corner) {
    unsigned pitch = (unsigned)footprint.pitch[Z] / QUAD;
    unsigned first = corner.z * pitch + (unsigned)(corner.y * footprint.pitch[Y] + corner.x) / QUAD;
    int layers = footprint.side[Z] - corner.z;
    const char *quad = quad_find(footprint.source, tables.offset[X][corner.x],
                                 tables.offset[X][corner.x + QUAD - 1]);
    if (quad && footprint.copies_quads) {
        int64_t row[QUAD];
        tables_row_offsets(tables, corner, row);
#pragma unroll
        for (int z = 0; z < QUAD; z++)
            if (z < layers)
                quad_copy(&quads[first + z * pitch], quad, row[z], (Word)footprint.tail.fill);
        return;
    }
    Square<Word> square;
    footprint_load_square(square, tables, footprint, corner);
#pragma unroll
    for (int z = 0; z < QUAD; z++)
        if (z < layers)
            quads[first + z * pitch] = square_row(square, z);
}

template <typename Word>
DEVICE_INLINE void cube_stage(const FootprintTables &tables, const Footprint &footprint) {
#pragma unroll 1
    for (int i = threadIdx.x; i < tables.square_count; i += THREADS)
        square_stage(shared_array<Words<Word, QUAD>>(), tables, footprint,
                     square_corner<VOLUME>(footprint, tables.square[i]));
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

template <typename Word, int ORDER>
static __global__ void __launch_bounds__(THREADS, resident_blocks<Word>(4))
    volume_run(const __grid_constant__ Footprint footprint, Counters *counters) {
    constexpr int LAYERS = ORDER == 3 ? 2 : 8;
    __shared__ FootprintTables tables;
    auto *samples = shared_array<Words<Word, 1>>();
    Cell cell = grid_cell(footprint.grid, blockIdx.x);
    bool has_inside = tables_build<VOLUME>(tables, footprint, cell);
    if (has_inside)
        cube_stage<Word>(tables, footprint);
    __syncthreads();
    int lane = threadIdx.x % VOLUME_SIDE, line = threadIdx.x / VOLUME_SIDE;
    int layers = lane < cell.extent[LANE] && line < cell.extent[LINE] ? cell.extent[LAYER] : 0;
    Point start = point_add(tables.term[LANE][lane], tables.term[LINE][line]);
    LossCounts losses = {};
#pragma unroll 1
    for (int layer = 0; layer < layers; layer += LAYERS) {
        Fragment<Word, 1, LAYERS, LINE> fragment = {};
        if (has_inside) {
#pragma unroll
            for (int i = 0; i < LAYERS; i++) {
                // Cells shrink by QUAD layers at a time, so one test halfway is enough.
                if (i == QUAD && layer + i >= layers)
                    break;
                Point point = point_add(start, tables.term[LAYER][layer + i]);
                fragment.word[i] =
                    point_sample<VOLUME, ORDER>(tables, footprint, samples, point).word[0];
            }
        } else {
            words_change(fragment.word, [&](Word) { return (Word)footprint.tail.fill; });
        }
        fragment.set_extent(1, layers - layer);
        fragment_finish(fragment, footprint.tail, cell, lane, line, layer, losses);
    }
    losses_report(losses, counters);
}

bool launch_volume(const Kernel *kernel, Launch *launch) {
    return footprint_launch(
        kernel, VOLUME,
        {{volume_run<uint32_t, 0>, volume_run<uint32_t, 1>, volume_run<uint32_t, 3>},
         {volume_run<uint64_t, 0>, volume_run<uint64_t, 1>, volume_run<uint64_t, 3>}},
        launch);
}
