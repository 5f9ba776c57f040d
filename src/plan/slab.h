// Deals a pass's blocks to ranks, leaving out what earlier runs finished. Pure.
#pragma once

#include "src/plan/pass.h"

// One rank's contiguous run of the unfinished blocks.
typedef struct Slab Slab;

// The `done` boxes are disjoint and may come from another block shape. The pass must outlive
// the slab, whose memory does not grow with the number of blocks.
Slab *slab_deal(const Pass *pass, const Box *done, int64_t done_count, int rank, int ranks,
                Error *error);
// Accepts NULL.
void slab_free(Slab *slab);

// The slab's blocks that were wholly finished already.
int64_t slab_blocks_resumed(const Slab *slab);

// The next box to compute: a block, or a piece of a partly finished one that no `done` box
// touches. It is empty at the slab's end.
bool slab_next(Slab *slab, Box *box, Error *error);

// With nothing done: the voxels of the largest slab over those of the mean.
double slab_imbalance(const Pass *pass, int ranks);
