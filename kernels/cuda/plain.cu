// The plain path: voxel_run() for each voxel of any kernel.
#include "kernels/cuda/launch.h"
#include "kernels/voxel.h"

enum { THREADS = 256, MAX_BLOCKS = 1 << 16 };

static __global__ void plain_run(const __grid_constant__ Kernel kernel, Losses *counters) {
    const Box *box = &kernel.target.box;
    Losses losses = {0, 0};
    for (int64_t voxel = blockIdx.x * THREADS + threadIdx.x; voxel < box_voxels(box);
         voxel += gridDim.x * THREADS) {
        int64_t index[AXES], rest = voxel;
        for (int axis = LAST_AXIS; axis >= 0; rest /= box->count[axis--])
            index[axis] = box->start[axis] + rest % box->count[axis];
        voxel_run(&kernel, index, &losses);
    }
    if (counters && losses.saturated)
        atomicAdd((unsigned long long *)&counters->saturated, losses.saturated);
    if (counters && losses.non_finite)
        atomicAdd((unsigned long long *)&counters->non_finite, losses.non_finite);
}

void launch_choose(const Kernel *kernel, Launch *launch) {
    launch->function = (const void *)plain_run;
    launch->blocks = min_i64(divide_up(box_voxels(&kernel->target.box), THREADS), MAX_BLOCKS);
    launch->threads = THREADS;
    launch->shared_bytes = 0;
    memcpy(launch->argument, kernel, sizeof *kernel);
}
