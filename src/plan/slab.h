// Shares out a pass's blocks among the ranks, leaving out what earlier runs finished. A rank's
// share is called its slab: one contiguous run of blocks, with about as much unfinished work as
// any other rank's. Each rank works out its own on the main thread, and nothing here is collective.
#pragma once

#include "src/plan/pass.h"

typedef struct Slab Slab;

// The `done` boxes are disjoint and may come from another block shape. The pass must outlive
// the slab, whose memory does not grow with the number of blocks.
Slab *slab_deal(const Pass *pass, const Box *done, int64_t done_count, int rank, int ranks,
                Error *error);
// Accepts NULL.
void slab_free(Slab *slab);

// The slab's blocks that were wholly finished already.
int64_t slab_blocks_resumed(const Slab *slab);

// The voxels that the slab had left to do when it was dealt.
int64_t slab_voxels(const Slab *slab);

// The next box to compute: a block, or a piece of a partly finished one that no `done` box
// touches. It is empty at the slab's end.
bool slab_next(Slab *slab, Box *box, Error *error);

// The work of the largest slab over that of the mean slab, for a run that starts afresh.
double slab_imbalance(const Pass *pass, int ranks);

// The voxels of those tiles, of a grid with these lengths, that more than one slab has a part of.
// This too is for a run that starts afresh.
int64_t slab_shared_voxels(const Pass *pass, const int64_t tile[AXES], int ranks);
