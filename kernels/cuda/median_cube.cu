// The `cube` path finds medians of 5 x 5 x 5 voxels. It works as `slabs` does, and has a file of
// its own because its network takes long to compile. Wide keys would not fit the registers.
#include "kernels/cuda/median_slabs.cuh"

bool launch_cube(const Kernel *kernel, Launch *launch) {
    MedianCell work;
    return median_cell_make(kernel, launch->shared_limit, false, &work) &&
           work.median.replaces != REPLACES_MISSING && !work.tail.is_wide && work.size[LANE] == 5 &&
           work.size[LINE] == 5 && work.size[LAYER] == 5 &&
           median_launch_as<Slabs<5, 3>, uint32_t>(launch, work);
}
