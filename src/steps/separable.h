// The Gaussian filter, for a step that smooths its input first.
#pragma once

#include "src/steps/flow.h"

// Smooths the flow before `zoom` shrinks it by `factor`, with the step's `mode` and `cval`.
bool flow_antialias(Flow *flow, const Value *factor, Mode default_mode, Error *error);
