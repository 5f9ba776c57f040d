// The benchmark's random inputs, and what each case should make of them. It is computed in float64,
// a voxel at a time, and shares no code with the kernels or with the lowering of jobs.
#pragma once

#include "src/bench/cases.h"

// A prime, so that no slip by whole rows, slices or 2^32 voxels lands on the same values.
enum { NOISE_PERIOD = 1000003 };

enum { INPUTS = 2 };

// The noise at a place. It fills the lower half of an integer type, so that no sum saturates.
double noise_at(DType type, int64_t place);

// The place in the noise of an input's voxel. Places follow C order, modulo the period.
int64_t noise_place(const Shape *shape, int input, const int64_t index[RANK]);

Shape reference_shape(const Suite *suite, const Case *job);

// Before rounding to the suite's type.
double reference_voxel(const Suite *suite, const Case *job, const int64_t index[RANK]);

// How far from that a right voxel may be.
double reference_tolerance(const Suite *suite, const Case *job);
