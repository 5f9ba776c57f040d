// Decides whether a pass for percentiles counts its blocks on the device. The planner calls this
// for each block shape that it tries, and src/execute/slot_count.h acts on the result.
#pragma once

#include "src/plan/terms.h"

// Sets the pass's `counting_bytes`, once all else is fixed. It leaves the work to the cores where
// the budgets are too tight, so it never makes a shape that fitted too large.
void pass_choose_counting(const Planner *planner, Pass *pass);
