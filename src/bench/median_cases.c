// The benchmark's median filters. Each expected value comes from sorting the voxel's window.
#include "src/bench/cases.h"
#include "src/bench/reference.h"

#include <stdlib.h>

enum { MOST_VOXELS = 27 };

static int compare_values(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static double median_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    double values[MOST_VOXELS];
    int count = step->size[0] * step->size[1] * step->size[2];
    for (int place = 0; place < count; place++) {
        int64_t at[RANK];
        for (int axis = 0, rest = place; axis < RANK; rest /= step->size[axis++])
            at[axis] = index[axis] + rest % step->size[axis] - step->size[axis] / 2;
        values[place] = reference_reflected(suite, at);
    }
    qsort(values, (size_t)count, sizeof *values, compare_values);
    return values[count / 2];
}

// The case's parameter is the threshold.
static double cleaned_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    double voxel = reference_reflected(suite, index), median = median_voxel(suite, step, index);
    return voxel - median >= step->parameter ? median : voxel;
}

// Nothing in the noise is missing.
static double same_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    (void)step;
    return reference_reflected(suite, index);
}

#define CASE(op, z, y, x, keys, voxel)                                                             \
    {                                                                                              \
        op " " #z "x" #y "x" #x, "{op = '" op "', size = [" #z ", " #y ", " #x "]" keys "}",       \
            voxel, {z, y, x}, 0.25, true                                                           \
    }
#define MEDIAN(z, y, x) CASE("median_filter", z, y, x, "", median_voxel)
#define OUTLIERS(z, y, x) CASE("remove_outliers", z, y, x, ", threshold = 0.25", cleaned_voxel)

const StepCase median_cases[] = {
    MEDIAN(1, 3, 3),
    MEDIAN(1, 5, 5),
    MEDIAN(3, 3, 3),
    MEDIAN(1, 1, 21),
    OUTLIERS(1, 3, 3),
    OUTLIERS(1, 5, 5),
    OUTLIERS(3, 3, 3),
    CASE("fill_missing", 1, 3, 3, "", same_voxel),
    {0},
};
