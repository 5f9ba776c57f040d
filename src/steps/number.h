// Whether a number in a job, such as a fill value, fits a voxel type, and what it becomes in that
// type. These functions are pure, and for any thread.
#pragma once

#include "core/dtype.h"
#include "src/job/tree.h"

// An integer type holds whole numbers in its range. A float type holds all that do not overflow.
bool number_fits(long double number, DType type);

// Whether float32 holds the number to its full precision: it neither overflows nor underflows.
bool number_suits_float32(double number);

// For a number that fits.
uint64_t number_bits(long double number, DType type);

// The number as a float type rounds it. Integer types leave it as it is.
long double number_rounded(long double number, DType type);

// Refuses a value that does not fit. `whose` is such as "the output's".
bool number_check_fits(const Value *value, DType type, const char *whose, Error *error);
