// Makes the arrays of an output one after another, each by the passes of its own graph (passes.h).
// It hands the by-product of each to the next. Where the job has several input datasets, it plans
// each when its turn comes. output.c calls this on the main thread.
#pragma once

#include "src/execute/passes.h"

// Collective. `first` describes the first array, but has the readers of all graphs. Adds to the
// figures' passes, blocks and losses.
bool arrays_run(const PassesSettings *first, OutputFigures *figures, Error *error);
