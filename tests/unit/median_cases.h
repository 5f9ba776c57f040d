// Chooses the window of a random median kernel, for kernel_cases.c.
#pragma once

#include "kernels/kernel.h"
#include "tests/unit/kernel_dice.h"

// It may shrink the target's box, since the reference is slow, and it sets the source's.
void choose_median(Dice *dice, Kernel *kernel);
