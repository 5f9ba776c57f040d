// The arithmetic of a mosaic, for a box that lies under the same tiles all over. It runs on a
// worker.
#pragma once

#include "core/mosaic.h"
#include "core/view.h"

// Some voxels of a tile. Its voxel k is numbered tile->box.start + k, so that a voxel of the canvas
// lies between the sample of its own number and the next.
typedef struct {
    const MosaicTile *tile;
    View samples;
} TilePart;

// The loops read whole vectors of this many samples, so as many after a part's last must be memory
// that can be read.
enum { BLEND_LANES = 32 };

enum { DOWN = LAST_AXIS - 1, DEEP = LAST_AXIS - 2 };

// A box, and the parts that touch it.
typedef struct {
    const Mosaic *mosaic;
    View into;
    const TilePart **parts;
    int64_t count;
} BlendRegion;

// Fills the region's view, whose rows are dense. Each part must cover all of it.
void region_compute(const BlendRegion *region);
