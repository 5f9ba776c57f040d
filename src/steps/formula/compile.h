// Turns a formula's tree into the ops of a tail. Each op works on the one running value, so where
// both sides of an operator must be computed, the first is put on a shelf meanwhile.
#pragma once

#include "src/steps/formula/expression.h"

// The ops number their operands as the formula does. Refuses a formula that needs more ops or
// shelves than a tail has.
bool formula_compile(const Formula *formula, Op ops[MAX_OPS], int *count, Error *error);
