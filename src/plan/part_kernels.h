// Turns one part of a block (see parts.h) into the kernels that each stage must run for it. A slot
// calls this on the main thread. It is pure.
#pragma once

#include "src/plan/parts.h"

// A stage may add to the group that the part begins in, finish that group, compute the groups that
// lie wholly within the part, and begin the group that the part ends in.
enum { MAX_PART_KERNELS = 4 };

// Lists the kernels of a stage's term for one part, in the order that they must run, and returns
// their number. `views` are at part_walk()'s boxes. `totals` is the term's buffer of running
// totals, or NULL if it has none.
int part_kernels(const Graph *graph, const Pass *pass, const Part *part, int term,
                 const View *views, const Buffer *totals, Kernel kernels[MAX_PART_KERNELS]);
