// Chooses the long tail of a random kernel, for kernel_cases.c.
#pragma once

#include "kernels/kernel.h"
#include "tests/unit/kernel_dice.h"

// Every op has the same bits on both back ends, except perhaps the last, whose function may be the
// library's.
void choose_long_tail(Dice *dice, Recipe *recipe);

// Whether the op may differ between the back ends in its last places.
bool op_calls_library(OpCode code, DType working);
