// The layout of a mosaic: where each tile lies on the canvas, and how they are blended. The reader
// works it out and reads by it, and the planner prices blocks by it. Any thread may look at it.
#pragma once

#include "core/dataset.h"
#include "core/memory.h"

enum { MOST_PLACED_AXES = 3 };

// Index box.start + k of the canvas lies at the tile's own position k + fraction. A tile with a
// fraction therefore covers one index fewer than it has voxels.
typedef struct {
    Box box;
    double fraction[AXES]; // At least 0, and below 1.
} MosaicTile;

typedef struct Mosaic {
    MosaicTile *tiles; // In the order of the join's matches.
    int64_t count;
    Blend blend;
    DType type;     // What the tiles' bits mean.
    double missing; // Voxels of this value are taken for NaN. It is NaN itself if there is none.
    // Each voxel is one of a tile's, or zero. Otherwise blending makes new values, which can be
    // read unrounded as float32 or float64.
    bool is_exact;
    bool is_decoded; // The tiles' chunks can only be read whole.

    // The rest is filled in by mosaic_survey().
    bool is_placed[AXES];     // The tiles do not all lie alike along this axis.
    bool is_fractional[AXES]; // Some tile has a fraction on it.
    double voxels;            // Of all the tiles.
    double mean_length[AXES]; // Of a tile.
    Box *bounds;              // Of each run of neighbours in `tiles`, to shorten searches.
} Mosaic;

// Works out what follows from the tiles, in the arena.
bool mosaic_survey(Mosaic *mosaic, Arena *arena, Error *error);

// The number of the first tile from `from` on that touches the box, or the count if none does.
int64_t mosaic_next_tile(const Mosaic *mosaic, const Box *box, int64_t from);

// The voxels of all tiles that lie under a box, which overlaps make more and gaps fewer than its
// own.
double mosaic_voxels_under(const Mosaic *mosaic, const Box *box);

// Whether a dataset is a mosaic whose indices on this axis are not those of each of its tiles.
static inline bool dataset_is_placed(const DatasetInfo *info, int axis) {
    return info->mosaic && axis >= 0 && info->mosaic->is_placed[axis];
}

bool tile_touches(const MosaicTile *tile, const Box *box);
bool tile_is_fractional(const MosaicTile *tile);

// The tiles under a box are read into staging memory, and blended from there. They take at most
// PANEL_BYTES at a time, unless cutting the box up would decode chunks several times. They may then
// take as much more as this function gives.
enum { PANEL_BYTES = 2 << 20 };
static inline double mosaic_extra_staging(const Mosaic *mosaic, int64_t voxels) {
    const double usual_depth = 1.5; // The tiles of a grid that overlap by a fifth of their sides.
    return mosaic->is_decoded ? usual_depth * (double)voxels * dtype_size(mosaic->type) : 0;
}
