// Lays out a mosaic from a job's positions and the members of a join. The join calls these on the
// main thread: mosaic_begin(), then mosaic_add() for each match in order, then mosaic_finish().
#pragma once

#include "core/mosaic.h"
#include "io/array/read/catalog.h"

// What a SOURCE_MOSAIC has. It lies in the catalog's arena.
typedef struct PlacedTiles {
    Mosaic layout;
    Source **members; // One for each tile.
    Placing placing;
    double corner[AXES];  // The position of the canvas's first voxel.
    int64_t canvas[AXES]; // Its lengths so far.
} PlacedTiles;

// Makes `whole` a mosaic with no tiles yet. The placing must have its rows, also if it names a
// table.
bool mosaic_begin(Catalog *catalog, Source *whole, const Placing *placing, Error *error);

// Places the next member, and moves the origins of its axes to the canvas's first voxel.
bool mosaic_add(Source *whole, Source *member, Error *error);

bool mosaic_finish(Catalog *catalog, Source *whole, Error *error);

// Says what the tiles' bits mean, once the reader has settled that. It refuses to blend labels.
bool mosaic_set_meaning(Source *whole, const DatasetInfo *info, Warnings *warnings, Error *error);
