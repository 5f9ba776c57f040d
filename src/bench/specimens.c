#include "src/bench/specimens.h"

#include "src/synth/phantom.h"

#include <math.h>
#include <stdlib.h>

const Specimen SPECIMEN_LIST[SPECIMENS] = {{"phantom", DTYPE_U16, 0},
                                           {"phantom", DTYPE_F32, 0},
                                           {"counts", DTYPE_U16, 1.5},
                                           {"sparse counts", DTYPE_U16, 0.01}};

// Each count is the first at which the Poisson distribution's sum passes a uniform random number.
static void paint_counts(double mean, const View *frame) {
    unsigned seed = (unsigned)frame->box.start[LAST_AXIS - 2] * 0x9e3779b9U;
    double chance_of_none = exp(-mean);
    uint16_t *counts = (uint16_t *)frame->data;
    for (int64_t i = 0, voxels = box_voxels(&frame->box); i < voxels; i++) {
        double left = rand_r(&seed) / (RAND_MAX + 1.0), chance = chance_of_none;
        counts[i] = 0;
        while (left > chance) {
            left -= chance;
            chance *= mean / ++counts[i];
        }
    }
}

void specimen_paint(const Specimen *specimen, const Shape *shape, const View *frame) {
    if (specimen->mean_count > 0)
        paint_counts(specimen->mean_count, frame);
    else
        phantom_paint(shape, frame);
}
