// Fetches the voxels of one leaf: a term of a pass that is read, and not computed. It may be a
// dataset, a scratch file of an earlier pass, or a table in memory. A slot calls this on the main
// thread.
#pragma once

#include "src/execute/pass_run.h"

// Begins to fill `into`, as tasks of `group`. `boxes` has the box of each of the pass's terms.
bool leaf_start_reading(const PassRun *run, const Box *boxes, int term, const View *into,
                        TaskGroup *group, Error *error);

// Begins to fetch the leaf's stored chunks into the memory of `into`, which is its host buffer, and
// describes them in `batch`, for the device to decode. If they do not all suit that, it begins
// nothing and leaves the batch without chunks.
bool leaf_start_fetching(const PassRun *run, const Box *boxes, int term, const View *into,
                         TaskGroup *group, DeviceBatch *batch, Error *error);
