// The median primitive: each result comes from the middle of the voxels in its window.
#include "kernels/window.h"
#include "src/steps/primitives/window.h"

// Few voxels are missing as a rule, and the others are only copied.
static double median_taps(const Stage *stage) {
    const Recipe *recipe = &stage->recipe;
    return recipe->median.replaces == REPLACES_MISSING ? 1 : (double)window_voxels(&recipe->window);
}

const PrimitiveKind primitive_median = {WINDOW_MEMBERS, .taps = median_taps};
