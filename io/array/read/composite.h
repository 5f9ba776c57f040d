// The layout of an array that is made of pieces of other sources. "Outer" indices are the
// composite's, and "inner" ones are a source's. Where pieces overlap the later one counts, and what
// none covers has the fill value. Joins and formats build composites, and dispatch.h reads them,
// all on the main thread.
#pragma once

#include "io/array/read/range.h"
#include "io/array/read/source.h"

// Along each axis, the nth index of `outer` holds the nth of `inner`, on the source's `inner_axis`.
typedef struct CompositePiece {
    Source *source;
    size_t number; // In the order of adding.
    IndexRange outer[AXES], inner[AXES];
    int inner_axis[AXES];
    // A piece that cannot be described so is irregular, and `outer` only bounds it. This is then
    // the format's own description of it, which the format reads by. Otherwise it is NULL.
    const void *irregular;
} CompositePiece;

typedef struct Composite {
    CompositePiece *pieces;
    size_t count, capacity;
    // Pieces may touch the same voxels, so they stay in the order of adding and are read in turn.
    bool may_overlap;
    // Otherwise they are sorted by their start on this axis, so that a box's are found quickly.
    int sweep_axis;
    int64_t longest_reach; // No piece is longer than this along that axis.
} Composite;

// Makes `source` a composite with no pieces yet.
bool composite_begin(Source *source, Error *error);
bool composite_add(Source *source, const CompositePiece *piece, Error *error);
// Works out what follows from all the pieces, once the source has its shape.
bool composite_finish(Source *source, Error *error);
// Accepts NULL.
void composite_free(Composite *composite);

// Only the pieces from `*first` and before `*end` can lie in `box`.
void composite_find_nearby(const Composite *composite, const Box *box, size_t *first, size_t *end);

// The part of a piece that lies in `box`, counted along the piece's ranges.
Box composite_piece_within(const CompositePiece *piece, const Box *box);
