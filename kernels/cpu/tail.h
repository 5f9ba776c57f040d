// Moves voxels between views of any layout and type, a patch at a time. The primitives call it on
// pool threads, both to load their samples and to finish their values: the tail of a kernel applies
// its ops, converts to the target's type, counts losses and stores.
#pragma once

#include "kernels/cpu/worker.h"

// Copies a patch of any layout to one with contiguous rows, in the same type or a working type.
void patch_load(const Worker *worker, const Patch *to, const Patch *from);

// The same for two views of one box.
void view_load(const Worker *worker, const View *to, const View *from);

// Takes a primitive's values through the ops, and stores them in their box of the target.
void tail_run(Worker *worker, const View *values);
