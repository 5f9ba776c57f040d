// Makes the arrays of an output one after another, each by the passes of its own graph (passes.h).
// It hands the by-product of each to the next. output.c calls this on the main thread.
#pragma once

#include "src/execute/passes.h"

// Collective. `first` describes the first array. Adds to the figures' blocks and losses.
bool arrays_run(const PassesSettings *first, OutputFigures *figures, Error *error);
