// Defines the benchmark's random inputs, and what each case should make of them. The expected
// values are computed in float64, a voxel at a time, by code that shares nothing with the kernels
// or with the lowering of jobs. These are pure functions, which the rig and the measurements call.
#pragma once

#include "src/bench/cases.h"

// The inputs repeat one sequence of noise. Its length is a prime, so a kernel whose addresses are
// wrong by whole rows, slices or 2^32 voxels does not find the right values by chance.
enum { NOISE_PERIOD = 1000003 };

enum { INPUTS = 2 };

// The value at a place in the sequence. Integers stay in the lower half of their type's range, so
// that the sum of two does not saturate.
double noise_at(DType type, int64_t place);

// Where in the sequence an input's voxel lies. Voxels follow it in C order, and each input starts
// at a different place.
int64_t noise_place(const Shape *shape, int input, const int64_t index[RANK]);

// The first input's voxel at any index, as SciPy's mode "reflect" extends it.
double reference_reflected(const Suite *suite, const int64_t index[RANK]);

Shape reference_shape(const Suite *suite, const Case *spec);

// The expected value of a voxel of the result, before it is rounded to the suite's type.
double reference_voxel(const Suite *suite, const Case *spec, const int64_t index[RANK]);

// How far a correct voxel may be from reference_voxel().
double reference_tolerance(const Suite *suite, const Case *spec);
