// Random warps and per-frame shifts, for kernel_cases.c.
#pragma once

#include "kernels/kernel.h"
#include "tests/unit/kernel_arrays.h"

// Completes the recipe and the source's box.
void choose_warp(Dice *dice, Kernel *kernel);

// Lays out and fills the kernel's positions, with an array for each resampled axis.
void make_positions(Dice *dice, Kernel *kernel, Array *arrays);
