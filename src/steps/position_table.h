// A coarse picture of where a warp's positions lead, from which the planner learns what a block
// reads. The kernel's indices are cut into tiles. One scan of the positions finds the least and the
// greatest in each tile, among the voxels that read the source at all. The table is small however
// large the positions are. These functions are pure, but for the prober's reads.
#pragma once

#include "core/box_walk.h"
#include "src/steps/interval.h"
#include "src/steps/lowering.h"

// For each resampled axis, a range of position_warp_term(). All are INTERVAL_NONE if every voxel is
// the fill.
typedef struct {
    Interval along[MAX_RESAMPLED_AXES];
} TermRanges;

typedef struct PositionTable {
    // Along an axis where the positions are broadcast, one tile spans everything.
    int64_t tile[AXES], tiles[AXES];
    TermRanges *ranges; // For each tile, in C order.
} PositionTable;

static inline TermRanges term_ranges_none(void) {
    return (TermRanges){{INTERVAL_NONE, INTERVAL_NONE, INTERVAL_NONE}};
}

static inline void term_ranges_add(TermRanges *ranges, const TermRanges *more) {
    for (int row = 0; row < MAX_RESAMPLED_AXES; row++)
        ranges->along[row] = interval_union(ranges->along[row], more->along[row]);
}

// The tiles that a box of kernel indices meets.
Box position_table_tiles(const PositionTable *table, const Box *kernel);

// The ranges of one tile.
TermRanges *position_table_at(const PositionTable *table, const int64_t tile[AXES]);

// Scans the positions of a warp stage that gives `shape`. The table lives as long as the graph.
const PositionTable *position_table_make(Lowering *lowering, const Value *step, const Stage *stage,
                                         const Shape *shape, Error *error);
