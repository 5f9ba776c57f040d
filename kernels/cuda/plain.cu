// The `plain` path runs the per-voxel reference, voxel_run(), on the GPU. It is slow, but accepts
// any kernel.
#include "kernels/cuda/device.cuh"
#include "kernels/voxel.h"

enum { MAX_BLOCKS = 1 << 16 };

static __global__ void plain_run(const __grid_constant__ Kernel kernel, Counters *counters) {
    const Box *box = &kernel.target.box;
    LossCounts losses = {0, 0};
    for (int64_t voxel = blockIdx.x * THREADS + threadIdx.x; voxel < box_voxels(box);
         voxel += gridDim.x * THREADS) {
        int64_t index[AXES], rest = voxel;
        for (int axis = LAST_AXIS; axis >= 0; rest /= box->count[axis--])
            index[axis] = box->start[axis] + rest % box->count[axis];
        voxel_run(&kernel, index, &losses);
    }
    losses_report(losses, counters);
}

bool launch_plain(const Kernel *kernel, Launch *launch) {
    int64_t blocks = divide_up(box_voxels(&kernel->target.box), THREADS);
    return launch_set(launch, plain_run, *kernel, min_i64(blocks, MAX_BLOCKS));
}
