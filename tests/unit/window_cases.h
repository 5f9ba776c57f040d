// Chooses what the random kernels of all filters have in common.
#pragma once

#include "kernels/kernel.h"
#include "tests/unit/kernel_dice.h"

// Completes a window that has its sizes, and sets the source's box. The reference is slow, so the
// target's box shrinks until all its windows together have at most `most_samples`.
void choose_window_place(Dice *dice, Kernel *kernel, int64_t most_samples);
