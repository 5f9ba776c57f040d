// Makes and stores the by-product of an output's pass (see Graph): each finished block is binned
// while it is still on the back end, and the result goes to a scratch file beside the block's own
// way to the output.
//
// That file has a journal of its own, so after a kill it may lack boxes that the output has, or
// have boxes that the output lacks. The first kind are made up for before the pass (catch_up.h),
// and the second kind are written again with the same bits.
//
// The slot and the pipeline call these functions on the main thread. None is collective,
// and they do nothing in a pass without a by-product.
#pragma once

#include "src/execute/pass_run.h"

// Queues the kernel and the download, behind the kernels that make a slot's block.
bool by_product_compute(const PassRun *run, int slot, const View *block, Error *error);

// Begins to write it, as tasks of `group`.
bool by_product_store(const PassRun *run, int slot, const Box *block, TaskGroup *group,
                      Error *error);

// Notes that those tasks have succeeded.
bool by_product_record(const PassRun *run, const Box *block, Error *error);
