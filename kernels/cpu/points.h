// What an affine resampling and a warp share on the CPU: finding the samples under a brick's
// positions, and interpolating between them. Pool threads call it.
#pragma once

#include "kernels/cpu/worker.h"
#include "kernels/position.h"

static inline bool is_resampled(const Resample *resample, int axis) {
    for (int row = 0; row < resample->axis_count; row++)
        if (resample->axis[row] == axis)
            return true;
    return false;
}

// Along one resampled axis, fits the footprint to the positions from `least` to `most`, and makes
// the line count positions from the footprint's start.
static inline void line_set_footprint(PositionLine *line, Box *footprint, const Resample *resample,
                                      int row, int64_t least, int64_t most) {
    int64_t first = position_first_tap(least, resample->order);
    int64_t last = position_first_tap(most, resample->order) + resample->order;
    footprint->start[resample->axis[row]] = first;
    footprint->count[resample->axis[row]] = last - first + 1;
    int64_t origin = resample->order == 0 ? first * POSITION_ONE - POSITION_ONE / 2
                                          : (first + resample->order / 2) * POSITION_ONE;
    line->base[row] = -origin;
    line->least[row] = least - origin;
    line->most[row] = most - origin;
}

static inline void points_resample(const Worker *worker, const Points *points, char *values,
                                   const char *samples, int64_t lanes) {
    DType type = sample_type(worker->kernel);
    if (points->order == 0)
        worker->loops->pick(values, samples, points, lanes, dtype_size(type), worker->fill_bits);
    else
        worker_loops(worker, type)
            ->blend(values, samples, points, lanes, worker->kernel->recipe.fill);
}
