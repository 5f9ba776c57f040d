// Cuts a kernel's target into bricks, which are boxes small enough to be computed within one core's
// cache, and computes them. The CPU's queue plans them on the thread that launches the kernel, and
// then runs ranges of them on pool threads.
#pragma once

#include "core/error.h"
#include "kernels/cpu/worker.h"

// The target must not be empty.
Bricks bricks_plan(const Kernel *kernel);

// Computes the bricks from `first` up to `end`, and adds to the losses if the kernel counts them.
bool bricks_run(const Loops *loops, const Kernel *kernel, const Bricks *bricks, int64_t first,
                int64_t end, Losses *losses, Error *error);
