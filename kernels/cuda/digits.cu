// Real data crowds into few bins, and atomic sums to one address in device memory take turns. All
// the bins would not fit in shared memory, so each thread block keeps a small cache of them there.
// An entry belongs to the first bin that asks for it, and any other bin goes to device memory.
#include "kernels/bits.h"
#include "kernels/cuda/digits.h"

enum { THREADS = 512, CACHE_ENTRIES = 4096, NO_BIN = -1, BLOCK_VOXELS = 1 << 15 };

struct BinCache {
    int bin[CACHE_ENTRIES];
    uint32_t count[CACHE_ENTRIES];
};

static __device__ void cache_add(BinCache &cache, int bin, uint32_t *counts) {
    int entry = (bin + bin / CACHE_ENTRIES * 257) % CACHE_ENTRIES; // Keeps x and -x apart.
    int owner = *(volatile int *)&cache.bin[entry];
    if (owner == NO_BIN)
        owner = atomicCAS(&cache.bin[entry], NO_BIN, bin);
    if (owner == NO_BIN || owner == bin)
        atomicAdd(&cache.count[entry], 1);
    else
        atomicAdd(&counts[bin], 1);
}

static __global__
__launch_bounds__(THREADS) void count_digits(const __grid_constant__ DigitCounting counting) {
    __shared__ BinCache cache;
    for (int entry = threadIdx.x; entry < CACHE_ENTRIES; entry += THREADS) {
        cache.bin[entry] = NO_BIN;
        cache.count[entry] = 0;
    }
    __syncthreads();

    uint32_t row_voxels = (uint32_t)counting.row_voxels;
    int64_t start = (int64_t)blockIdx.x * BLOCK_VOXELS;
    int64_t end = min_i64(start + BLOCK_VOXELS, counting.row_voxels * counting.row_count);
    for (int64_t i = start + threadIdx.x; i < end; i += THREADS) {
        const char *row = counting.rows + (uint32_t)i / row_voxels * counting.pitch;
        int64_t within = (uint32_t)i % row_voxels;
        int bin = digit_bin(&counting.query,
                            bits_load(row + within * counting.voxel_bytes, counting.voxel_bytes));
        if (bin >= 0)
            cache_add(cache, bin, counting.scratch);
    }
    __syncthreads();

    for (int entry = threadIdx.x; entry < CACHE_ENTRIES; entry += THREADS)
        if (cache.count[entry] > 0)
            atomicAdd(&counting.scratch[cache.bin[entry]], cache.count[entry]);
}

cudaError_t stream_count_digits(const DigitCounting *counting, cudaStream_t stream) {
    size_t bytes = (size_t)digit_counts_bytes(counting->query.prefix_count);
    unsigned blocks = (unsigned)divide_up(counting->row_voxels * counting->row_count, BLOCK_VOXELS);
    void *arguments[] = {(void *)counting};
    cudaError_t status = cudaMemsetAsync(counting->scratch, 0, bytes, stream);
    if (status == cudaSuccess)
        status =
            cudaLaunchKernel((const void *)count_digits, blocks, THREADS, arguments, 0, stream);
    if (status != cudaSuccess)
        return status;
    return cudaMemcpyAsync(counting->counts, counting->scratch, bytes, cudaMemcpyDeviceToHost,
                           stream);
}
