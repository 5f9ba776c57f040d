// Runs the passes of one array in order. A pass computes one node of the graph, block by block:
// into a scratch file for later passes to read, into a percentile search, or, last, into the
// output. arrays.c calls this on the main thread.
#pragma once

#include "src/execute/passes_settings.h"

// Collective. Adds to the figures' blocks and losses. After a stop or a failure, the blocks that
// were finished are stored safely, for a later run to continue from.
bool passes_run(const PassesSettings *settings, OutputFigures *figures, Error *error);
