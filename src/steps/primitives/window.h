// The members of a PrimitiveKind that are the same for every filter, since they follow from the
// recipe's `window` alone.
#pragma once

#include "src/steps/primitives/primitive.h"

Box window_reach(const Graph *graph, const Stage *stage, int input, const Box *kernel,
                 Precision precision);
void window_bound(const Stage *stage, int input, const void *measurements, int64_t extent[AXES]);
AxisUse window_axis_use(const Stage *stage, int input, int axis);

#define WINDOW_MEMBERS                                                                             \
    .reach = window_reach, .bound = window_bound, .axis_use = window_axis_use, .may_fill = true
