// The `slabs` path finds medians of 3 x 3, 5 x 5, 7 x 7 and 3 x 3 x 3 voxels with selection
// networks.
#include "kernels/cuda/median_slabs.cuh"

bool launch_slabs(const Kernel *kernel, Launch *launch) {
    MedianCell work;
    if (!median_cell_make(kernel, launch->shared_limit, false, &work) ||
        work.median.replaces == REPLACES_MISSING)
        return false;
    int side = work.size[LINE], lanes = work.size[LANE], layers = work.size[LAYER];
    if (side == 3 && lanes == 3 && layers == 3)
        return median_launch<Slabs<3, 3>>(launch, work);
    if (lanes * layers != side || (lanes > 1 && layers > 1))
        return false;
    if (side == 7) // Wide keys would not fit the registers.
        return !work.tail.is_wide && median_launch_as<Slabs<7, 2>, uint32_t>(launch, work);
    return side == 3 ? median_launch<Slabs<3, 2>>(launch, work)
                     : side == 5 && median_launch<Slabs<5, 2>>(launch, work);
}
