// Plans a resampling whose blocks put their footprint, the samples under their cell, in shared
// memory. A plane has two coordinates, and a sample there is four voxels of its batch, which lies
// along LAYER. A volume has three.
#pragma once

#include "kernels/cuda/source.h"
#include "kernels/cuda/tail.h"

BEGIN_C_LINKAGE

// The footprint's axes. The source's quads run along X, and a square's rows along Z.
enum { X, Y, Z };

enum { PLANE = 2, VOLUME = 3 };
enum { PLANE_SIDE = 32, VOLUME_SIDE = 16 }; // Of the largest cell. No side is longer than a warp.

// A position within MAX_SIDE samples fits 31 bits.
enum { MAX_SIDE = 64, MAX_SQUARES = 1344, SITE_BYTES = 5888 };

// The space between two opposite faces of a cell, widened by a square and its taps. A footprint is
// a box around a slanted cell, and its squares outside any of these are never read.
typedef struct {
    float normal[CELL_AXES];
    float limit;
} Band;

typedef struct {
    Grid grid;
    Tail tail;
    Source source;
    Coordinate coordinate[CELL_AXES]; // A plane's last is its batch.
    int place[CELL_AXES];             // X, Y or Z, for each coordinate.
    int tap_bytes[CELL_AXES];         // Between samples in shared memory, for each coordinate.

    // These go by place.
    int side[CELL_AXES], pitch[CELL_AXES]; // In samples.
    Divisor squares[Z];
    int square_count;
    Band band[CELL_AXES];

    bool copies_quads; // The source's quads are samples as they stand.
    int shared_bytes;
} Footprint;

// For a PLANE or a VOLUME. False if the kernel is not of that kind, or no useful cell fits.
bool footprint_plan(const Kernel *kernel, int dimensions, int shared_limit, Footprint *footprint);

END_C_LINKAGE
