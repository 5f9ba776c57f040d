#include "src/plan/counting.h"

#include "kernels/digits.h"
#include "src/plan/pass_memory.h"
#include "src/plan/tuning.h"

// The counts come back into the block's own host buffer, so that must hold them. A smaller block
// would gain nothing anyway. The device counts in 32 bits, which sets the other limit.
static bool block_suits_device(const Planner *planner, const Pass *pass) {
    int64_t voxels = extent_voxels(pass->terms[pass->term_count - 1].extent);
    int size = dtype_size(planner->graph->nodes[pass_root(pass)].type);
    return voxels <= UINT32_MAX && voxels * size >= digit_counts_bytes(MOST_PREFIXES);
}

void pass_choose_counting(const Planner *planner, Pass *pass) {
    const Resources *resources = planner->resources;
    if (pass->kind != PASS_PERCENTILES || !resources->on_device ||
        !block_suits_device(planner, pass))
        return;
    // The counts need memory of their own. If that would leave room for fewer blocks in flight,
    // the cores count instead.
    int slots = pass_useful_slots(planner, pass, AMPLE_SLOTS);
    pass->counting_bytes = digit_counts_bytes(MOST_PREFIXES);
    if (slots == 0 || pass_useful_slots(planner, pass, AMPLE_SLOTS) < slots)
        pass->counting_bytes = 0;
}
