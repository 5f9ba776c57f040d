// The part of the resample primitive's geometry that the planner needs to read a source in strips.
#pragma once

#include "src/steps/interval.h"

// The indices that a box of kernel indices reads along one resampled axis, which is a row of the
// matrix. They may lie outside the source, since the mode has not yet folded them into it.
Interval resample_row_taps(const Resample *resample, int row, const Box *kernel);
