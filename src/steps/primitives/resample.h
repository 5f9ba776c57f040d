// The parts of the resample primitive that others need: the planner to read a source in strips, and
// the warp primitive, which adds a term to each position.
#pragma once

#include "src/steps/interval.h"
#include "src/steps/primitives/primitive.h"

// The least and the greatest affine position of a box of kernel indices, in fixed point.
Interval resample_positions(const Resample *resample, int row, const Box *kernel);

// The indices that a box of kernel indices reads along one resampled axis, which is a row of the
// matrix. They may lie outside the source, since the mode has not yet folded them into it.
Interval resample_row_taps(const Resample *resample, int row, const Box *kernel);

// The same for a range of positions.
Interval resample_taps_between(const Resample *resample, int row, Interval positions);

// Two members of its PrimitiveKind.
AxisUse resample_axis_use(const Stage *stage, int input, int axis);
double resample_taps(const Stage *stage);
