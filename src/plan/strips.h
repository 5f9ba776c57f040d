// Reads less of a rotated block's source. Such a block needs a slanted region, which is often under
// a third of the box around it. The box is therefore cut into strips along all resampled axes but
// the fastest, and each strip is trimmed along that one. The rest of the buffer may hold anything,
// since no result depends on it.
//
// The planner chooses and prices strips, and a slot reads them, on the main thread.
#pragma once

#include "src/plan/terms.h"
#include "src/steps/interval.h"

// Two parallel planes that enclose the region which is needed. Each index in that region has least
// <= normal . index <= most.
typedef struct {
    double normal[MAX_RESAMPLED_AXES];
    double least, most;
} PlanePair;

// The strips of one leaf for one block. A row is a resampled axis, numbered as in the matrix.
typedef struct {
    int64_t count;
    Box box;
    const Stage *stage;   // The one that reads the leaf, or NULL if the box is the only strip.
    Box grid;             // The box, rounded out to whole strips.
    const int64_t *strip; // The shape of a strip before it is trimmed.
    int trimmed_row;
    int leaf_axis[MAX_RESAMPLED_AXES];
    Interval taps[MAX_RESAMPLED_AXES];
    PlanePair planes[MAX_RESAMPLED_AXES];
} Strips;

static inline bool leaf_is_read_whole(const Term *leaf) {
    return leaf->strip[0] == 0;
}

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
