// What the steps that remove an axis share with the reductions in reduce.c. They call it as they
// are lowered.
#pragma once

#include "src/steps/flow.h"

// Removes axes that have become one voxel long.
bool flow_drop_axes(Flow *flow, const bool is_dropped[AXES], Error *error);
