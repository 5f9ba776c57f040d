// A rotated block needs a slanted part of its source, often under a third of the box around that.
// Such a leaf is read in strips: the box is cut along all resampled axes but the fastest, and each
// piece is trimmed along that one. The rest of the buffer holds anything, as no voxel reads it.
#pragma once

#include "src/plan/terms.h"
#include "src/steps/interval.h"

// The part that is needed has least <= normal . index <= most.
typedef struct {
    double normal[MAX_RESAMPLED_AXES];
    double least, most;
} Band;

// "Rows" are the resampled axes, numbered as the rows of the matrix.
typedef struct {
    int64_t count;
    Box box;
    const Stage *stage; // That reads the leaf, or NULL if the box is its only strip.
    Box grid;
    const int64_t *strip;
    int trimmed_row;
    int leaf_axis[MAX_RESAMPLED_AXES];
    Interval taps[MAX_RESAMPLED_AXES];
    Band bands[MAX_RESAMPLED_AXES];
} Strips;

// What to read of a leaf, given the boxes of part_walk(). The leaf's must not be empty.
Strips strips_of(const Graph *graph, const Pass *pass, const Box *boxes, int term);

// Strips are disjoint, and some are empty. No two share a chunk.
Box strips_box(const Strips *strips, int64_t number);

// Whether a term is a leaf whose buffer, filled for the box `held`, serves for `wanted` as it is.
bool leaf_is_kept(const Pass *pass, int term, const Box *held, const Box *wanted);

// Sets each term's strip from the extents.
void pass_choose_strips(const Planner *planner, Pass *pass);

// Gives the source of a resampling term about this many strips along each cut axis, if it is a leaf
// that can have any.
void term_set_strips(const Planner *planner, Pass *pass, int user, int64_t across);
