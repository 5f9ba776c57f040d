// The benchmark's separable filters. The expected values take in the whole cube around a voxel at
// once, and not an axis at a time as the kernels do.
#include "src/bench/cases.h"
#include "src/bench/reference.h"

#include <math.h>

typedef struct {
    double weighted_sum, weight, least, most;
} WindowTotals;

// The case's parameter is sigma. An infinite one weighs all voxels alike.
static WindowTotals window_totals(const Suite *suite, const StepCase *step,
                                  const int64_t index[RANK]) {
    WindowTotals totals = {.least = INFINITY, .most = -INFINITY};
    int side = step->size[0];
    for (int place = 0; place < side * side * side; place++) {
        int64_t at[RANK];
        double square = 0;
        for (int axis = 0, rest = place; axis < RANK; axis++, rest /= side) {
            int distance = rest % side - side / 2;
            at[axis] = index[axis] + distance;
            square += distance * distance;
        }
        double value = reference_reflected(suite, at);
        double weight = exp(-square / (2 * step->parameter * step->parameter));
        totals = (WindowTotals){totals.weighted_sum + weight * value, totals.weight + weight,
                                fmin(totals.least, value), fmax(totals.most, value)};
    }
    return totals;
}

static double mean_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    WindowTotals totals = window_totals(suite, step, index);
    return totals.weighted_sum / totals.weight;
}

static double minimum_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    return window_totals(suite, step, index).least;
}

static double maximum_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    return window_totals(suite, step, index).most;
}

const StepCase separable_cases[] = {
    {"gaussian_filter sigma 1",
     "{op = 'gaussian_filter', sigma = 1}",
     mean_voxel,
     {9, 9, 9},
     1,
     false},
    {"gaussian_filter sigma 3",
     "{op = 'gaussian_filter', sigma = 3}",
     mean_voxel,
     {25, 25, 25},
     3,
     false},
    {"uniform_filter 5x5x5",
     "{op = 'uniform_filter', size = 5}",
     mean_voxel,
     {5, 5, 5},
     INFINITY,
     false},
    {"minimum_filter 5x5x5",
     "{op = 'minimum_filter', size = 5}",
     minimum_voxel,
     {5, 5, 5},
     INFINITY,
     true},
    {"maximum_filter 5x5x5",
     "{op = 'maximum_filter', size = 5}",
     maximum_voxel,
     {5, 5, 5},
     INFINITY,
     true},
    {0},
};
