// The layout of an array that is made of pieces of other sources. "Outer" indices are the mosaic's,
// and "inner" ones are a source's. Where pieces overlap the later one counts, and what none covers
// has the fill value. Joins and formats build mosaics, and dispatch.h reads them, all on the main
// thread.
#pragma once

#include "io/array/read/range.h"
#include "io/array/read/source.h"

// Along each axis, the nth index of `outer` holds the nth of `inner`, on the source's `inner_axis`.
typedef struct MosaicPiece {
    Source *source;
    size_t number; // In the order of adding.
    IndexRange outer[AXES], inner[AXES];
    int inner_axis[AXES];
    // A piece that cannot be described so is irregular, and `outer` only bounds it. This is then
    // the format's own description of it, which the format reads by. Otherwise it is NULL.
    const void *irregular;
} MosaicPiece;

typedef struct Mosaic {
    MosaicPiece *pieces;
    size_t count, capacity;
    // Pieces may touch the same voxels, so they stay in the order of adding and are read in turn.
    bool may_overlap;
    // Otherwise they are sorted by their start on this axis, so that a box's are found quickly.
    int sweep_axis;
    int64_t longest_reach; // No piece is longer than this along that axis.
} Mosaic;

// Makes `source` a mosaic with no pieces yet.
bool mosaic_begin(Source *source, Error *error);
bool mosaic_add(Source *source, const MosaicPiece *piece, Error *error);
// Works out what follows from all the pieces, once the source has its shape.
bool mosaic_finish(Source *source, Error *error);
// Accepts NULL.
void mosaic_free(Mosaic *mosaic);

// Only the pieces from `*first` and before `*end` can lie in `box`.
void mosaic_find_nearby(const Mosaic *mosaic, const Box *box, size_t *first, size_t *end);

// The part of a piece that lies in `box`, counted along the piece's ranges.
Box mosaic_piece_within(const MosaicPiece *piece, const Box *box);
