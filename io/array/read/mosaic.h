// An array made of pieces of other sources. "Outer" indices are the mosaic's, and "inner" ones a
// source's. Where pieces overlap the later one counts, and what none covers is the fill value.
#pragma once

#include "io/array/read/source.h"

// `length` indices along one axis, in blocks that begin `stride` apart.
typedef struct {
    int64_t start, stride, block, length;
} Span;

// Along each axis, the nth index of `outer` holds the nth of `inner`, on the source's `inner_axis`.
// A piece that cannot be put so is tangled: it has two HDF5 selections, and `outer` only bounds it.
typedef struct {
    Source *source;
    size_t number; // In the order of adding.
    Span outer[AXES], inner[AXES];
    int inner_axis[AXES];
    bool tangled;
    hid_t outer_selection, inner_selection;
} Piece;

typedef struct Mosaic {
    Piece *pieces;
    size_t count, capacity;
    bool in_turns; // Pieces may touch the same voxels, so each waits for the one before.
    // Otherwise they are sorted by their start on this axis, along which none reaches further.
    int sweep_axis;
    int64_t longest_reach;
} Mosaic;

Span span_dense(int64_t start, int64_t length);
// Its nth index.
int64_t span_index(const Span *span, int64_t n);
// One past its last index.
int64_t span_end(const Span *span);
// How many of its indices are less than `limit`.
int64_t span_count_below(const Span *span, int64_t limit);

// Makes `source` a mosaic with no pieces yet.
bool mosaic_begin(Source *source, Error *error);
// Takes over the piece's selections, also on failure.
bool mosaic_add(Source *source, const Piece *piece, Error *error);
// Works out what follows from all the pieces, once the source has its shape.
bool mosaic_finish(Source *source, Error *error);
// Accepts NULL.
void mosaic_free(Mosaic *mosaic);

bool mosaic_start(Source *source, const View *into, const Reading *reading, Error *error);

// Makes a mosaic of the virtual dataset with these creation properties, and opens its sources.
bool virtual_open(Catalog *catalog, Source *source, hid_t properties, int depth, Error *error);

// Opens the members of a join. `*first` is the first of them.
Source *join_open(Catalog *catalog, const DatasetName *name, const Source **first, Error *error);
