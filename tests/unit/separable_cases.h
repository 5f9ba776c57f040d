// Chooses the window and the weights of a random separable filter, for kernel_cases.c.
#pragma once

#include "kernels/kernel.h"
#include "tests/unit/kernel_dice.h"

void choose_separable(Dice *dice, Kernel *kernel);
