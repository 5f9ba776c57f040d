// Plans a resampling for the `plane` and `volume` paths. It is host code, which they call on the
// main thread for each launch.
//
// In these paths a block of threads computes one cell of the target. It first copies the cell's
// footprint, which is the box of source samples under it, to shared memory. The plan chooses the
// largest cell whose footprint fits there, and how to lay that out. The footprint is loaded in
// squares of 4 x 4 samples.
//
// A volume has three coordinates. A plane has two, and its batch lies along LAYER. Each of its
// samples in shared memory holds four voxels, from four consecutive slices of the batch.
#pragma once

#include "kernels/cuda/source.h"
#include "kernels/cuda/tail.h"

BEGIN_C_LINKAGE

// The footprint's own axes, which are called places. X is the one that is nearest to contiguous in
// the source, so quads run along it. The four quads of a square follow each other along Z.
enum { X, Y, Z };

// The values of `dimensions`.
enum { PLANE = 2, VOLUME = 3 };
// The sides of the largest cell. None may be longer than a warp, since one warp tabulates it.
enum { PLANE_SIDE = 32, VOLUME_SIDE = 16 };

enum {
    MAX_SIDE = 64,      // Of a footprint. A position within this many samples fits 31 bits.
    MAX_SQUARES = 1344, // The most squares that a footprint may have: the length of their list.
    TABLE_BYTES = 5888, // The shared memory that is set aside for FootprintTables.
};

// The space between two opposite faces of a cell, as they lie in the source, widened by the size of
// a square and by the taps. A footprint is an upright box around a slanted cell, so some of its
// squares are never read. A square is needed only if its distance from the cell's centre, along the
// normal of each pair, is within that pair's limit.
typedef struct {
    float normal[CELL_AXES];
    float limit;
} FacePair;

// The argument of the `plane` and `volume` kernels.
typedef struct {
    CellGrid grid;
    Tail tail;
    IndexedSource source;
    Coordinate coordinate[CELL_AXES]; // A plane's last is its batch.
    int place[CELL_AXES];             // X, Y or Z, for each coordinate.
    int tap_bytes[CELL_AXES];         // Between samples in shared memory, for each coordinate.

    // These are indexed by place.
    int side[CELL_AXES], pitch[CELL_AXES]; // In samples.
    Divisor squares[Z];                    // How many there are along X and along Y.
    int square_count;
    FacePair faces[CELL_AXES];

    bool copies_quads; // The source's quads need no conversion or reversal.
    int shared_bytes;
} Footprint;

// Returns false if the kernel is not a resampling with this many dimensions, or if only a uselessly
// small cell would fit the shared memory.
bool footprint_plan(const Kernel *kernel, int dimensions, int shared_limit, Footprint *footprint);

END_C_LINKAGE
