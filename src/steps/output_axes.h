// Settles the output's axes once the job's steps are lowered. The input's axes follow the steps,
// and the job's keys replace what they state. If the output's format fixes an order, a last move
// puts time and channels there. That costs nothing, as any move is only a change of strides.
#pragma once

#include "core/output_format.h"
#include "src/steps/flow.h"

// Fills in the graph's `axes`. Call it before flow_store().
bool output_axes_settle(Flow *flow, OutputFormat format, Error *error);
