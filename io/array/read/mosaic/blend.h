// Computes the voxels of a mosaic from parts of its tiles that are in memory. It runs on a worker,
// whichever back end computes the steps that follow.
#pragma once

#include "io/array/read/mosaic/region.h"

// Whether a tile gives a view of this type its stored bits, where no other tile lies.
bool blend_only_copies(const Mosaic *mosaic, const MosaicTile *tile, DType type);

// Fills a view whose rows are dense. The parts are in the tiles' order, and hold all that it needs.
bool blend_parts(const Mosaic *mosaic, const TilePart *parts, int64_t count, const View *into,
                 Error *error);
