// The benchmark's sort along an axis. An expected value sorts each line of its window anew.
#include "kernels/kernel.h"
#include "src/bench/cases.h"
#include "src/bench/reference.h"

#include <stdlib.h>

enum { STRIPE_SIZE = 21 };

static int compare_values(const void *one, const void *other) {
    double a = *(const double *)one, b = *(const double *)other;
    return (a > b) - (a < b);
}

static void line_read(const Suite *suite, int64_t row, int64_t column, double *line) {
    for (int64_t angle = 0; angle < suite->shape.length[FIRST_AXIS]; angle++)
        line[angle] = reference_reflected(suite, (int64_t[RANK]){angle, row, column});
}

static double stripes_voxel(const Suite *suite, const StepCase *step, const int64_t index[RANK]) {
    (void)step;
    int64_t angles = suite->shape.length[FIRST_AXIS], rank = 0;
    double line[MAX_SORTED_LENGTH] = {0}, window[STRIPE_SIZE];
    line_read(suite, index[1], index[2], line);
    for (int64_t angle = 0; angle < angles; angle++)
        rank += angle < index[0] ? line[angle] <= line[index[0]] : line[angle] < line[index[0]];
    for (int i = 0; i < STRIPE_SIZE; i++) {
        line_read(suite, index[1], index[2] + i - STRIPE_SIZE / 2, line);
        qsort(line, (size_t)angles, sizeof *line, compare_values);
        window[i] = line[rank];
    }
    qsort(window, STRIPE_SIZE, sizeof *window, compare_values);
    return window[STRIPE_SIZE / 2];
}

const StepCase sort_cases[] = {
    {"remove_stripes 21", "{op = 'remove_stripes', size = 21}", stripes_voxel, .is_exact = true},
    {0},
};
