// A case of the benchmark that is one step with an expected value of its own, such as a filter.
// Each family of steps lists its cases in a file of its own, and cases.c names those lists.
#pragma once

#include "src/bench/cases.h"

struct StepCase {
    const char *name; // NULL ends a list.
    const char *toml; // The step, as an inline table.
    // The expected value of a voxel, in float64, from code that shares nothing with the kernels.
    double (*voxel)(const Suite *suite, const StepCase *step, const int64_t index[RANK]);
    int size[RANK]; // These two are for `voxel`.
    double parameter;
    bool is_exact; // The step picks voxels, so nothing is rounded.
};

extern const StepCase separable_cases[], median_cases[], formula_cases[];
