// Fetches the voxels of one leaf: a term of a pass that is read, and not computed. It may be a
// dataset, a scratch file of an earlier pass, or a table in memory. A slot calls this on the main
// thread.
#pragma once

#include "src/execute/pass_run.h"

// Begins to fill `into`, as tasks of `group`. `boxes` has the box of each of the pass's terms.
bool leaf_start_reading(const PassRun *run, const Box *boxes, int term, const View *into,
                        TaskGroup *group, Error *error);
