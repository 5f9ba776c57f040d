// Reads a kernel's source as its primitive sees it: padded, extended past its ends by a boundary
// mode, or rearranged by a take's table. Each axis is cut into runs of evenly spaced source
// indices, so that every piece is an ordinary strided view. The primitives call it on pool threads.
#pragma once

#include "kernels/cpu/worker.h"

// A view that has the fill value at every index of a box.
View samples_of_fill(Worker *worker, const Box *box);

// Loads the sample for each index of the view. Where the source's box lacks one, it is padding or
// no voxel needs it, and the fill value is loaded instead.
void samples_load(Worker *worker, const View *to);

// Passes the samples of a box straight to the tail, without holding them in between.
void samples_to_tail(Worker *worker, const Box *box);
