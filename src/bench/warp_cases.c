// The benchmark's warps, with their expected values. A source computes each map from indices alone,
// in a kernel that is timed too, but that covers only two frames. It rounds positions to 1/64 of a
// voxel, so that they are the same in float32 as here.
#include "src/bench/cases.h"
#include "src/bench/reference.h"

#include <math.h>

// The first input at a position within one of its frames, or 0 outside.
static double frame_sample(const Suite *suite, int64_t frame, double y, double x) {
    const int64_t *length = &suite->shape.length[LAST_AXIS - 1];
    if (y < 0 || x < 0 || y > (double)(length[0] - 1) || x > (double)(length[1] - 1))
        return 0;
    double sum = 0;
    for (int64_t row = (int64_t)y; row <= (int64_t)y + 1; row++)
        for (int64_t column = (int64_t)x; column <= (int64_t)x + 1; column++)
            sum += (1 - fabs(y - (double)row)) * (1 - fabs(x - (double)column)) *
                   reference_reflected(suite, (int64_t[]){frame, row, column});
    return sum;
}

// Rows and columns are bent into parabolas, by up to 16 voxels in 1,024.
static double bend(int64_t index, int64_t length) {
    double from_centre = (double)index - (double)length / 2;
    return floor(from_centre * from_centre / 256) / 64;
}

static double bent_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    (void)step;
    const int64_t *length = &suite->shape.length[LAST_AXIS - 1];
    return frame_sample(suite, index[0], (double)index[1] + bend(index[2], length[1]),
                        (double)index[2] - bend(index[1], length[0]));
}

static double drifted_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    (void)step;
    double drift = (double)(index[0] % 32) / 8;
    return frame_sample(suite, index[0], (double)index[1] - (drift - 1.5),
                        (double)index[2] - (drift - 0.75));
}

const StepCase warp_cases[] = {
    {"warp of frames by one map", "{op = 'warp', source = 'map'}", .voxel = bent_voxel},
    {"shift of each frame", "{op = 'shift', source = 'drift'}", .voxel = drifted_voxel},
    {0},
};

const char *warp_case_source(const StepCase *step) {
    if (step && step->voxel == bent_voxel)
        return "source.map = {dataset = '/other', steps = [{op = 'crop', region = ':2'}, "
               "{op = 'formula', text = 'where(z < 1, y + floor((x - nx / 2) ** 2 / 256) / 64, "
               "x - floor((y - ny / 2) ** 2 / 256) / 64)'}]}\n";
    if (step && step->voxel == drifted_voxel)
        return "source.drift = {dataset = '/other', steps = [{op = 'crop', region = ':, 0, :2'}, "
               "{op = 'formula', text = 'y % 32 / 8 - 1.5 + 0.75 * x'}]}\n";
    return "";
}
