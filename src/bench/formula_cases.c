// The benchmark's formulas, with their expected values.
#include "src/bench/cases.h"
#include "src/bench/reference.h"

#include <math.h>

static double threshold_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    (void)step;
    double v = reference_reflected(suite, index);
    return v > 0.25 && v < 9000 ? sqrt(0.5 * (v - 1) * (v - 1) + 3) : v / 4;
}

static double masked_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    (void)step;
    double ny = (double)suite->shape.length[LAST_AXIS - 1];
    double nx = (double)suite->shape.length[LAST_AXIS];
    double radius = hypot((double)index[1] - (ny - 1) / 2, (double)index[2] - (nx - 1) / 2);
    int64_t flat_place = noise_place(&suite->shape, 1, (int64_t[]){0, index[1], index[2]});
    double value = (float)radius < (float)(0.48 * nx)
                       ? -log(reference_reflected(suite, index) / noise_at(suite->type, flat_place))
                       : 0;
    return dtype_is_float(suite->type) ? value
                                       : fmin(fmax(value, 0), (double)dtype_max(suite->type));
}

const StepCase formula_cases[] = {
    {"formula of ten operations",
     "{op = 'formula', text = "
     "'where((v > 0.25) & (v < 9000), sqrt(0.5 * (v - 1) ** 2 + 3), v / 4)'}",
     .voxel = threshold_voxel},
    {"formula of a masked flat field",
     "{op = 'formula', text = "
     "'where(hypot(y - (ny - 1) / 2, x - (nx - 1) / 2) < 0.48 * nx, -log(v / flat), 0)'}",
     .voxel = masked_voxel},
    {0},
};
