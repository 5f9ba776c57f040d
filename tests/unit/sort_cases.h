// Random kernels of the sort primitive, for kernel_cases.c.
#pragma once

#include "kernels/kernel.h"
#include "tests/unit/kernel_dice.h"

// Completes a kernel that has its types, its tail and its target's box.
void choose_sort(Dice *dice, Kernel *kernel);

// Repeats some of the source's voxels, so that a sort has ties, and gives it ranks if it needs
// them.
void sort_source_finish(Dice *dice, const Kernel *kernel);
