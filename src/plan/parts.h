// Lets a block take a long reduction's source in successive parts along the reduced axis, so that
// it never holds the whole of it.
//
// A long reduction is a chain of stages, each of which combines groups of its source in order. When
// a part ends within a group, the stage keeps that group's running totals in float64, and the next
// part adds to them. The additions and their order are those of a block that is read whole, so the
// bits are the same. Each group that a part completes goes on up the chain at once, and the rest of
// the pass is computed with the block's last part.
//
// The planner calls this to choose and price parts, and a slot, on the main thread, to run them.
// All of it is pure.
#pragma once

#include "src/plan/terms.h"
#include "src/steps/interval.h"

// One part of a block. A pass that is not in parts has one for each block.
typedef struct {
    int64_t number, count; // Within the block.
    Box source;            // What it covers, in the source indices of the chain's first stage.
} Part;

#define LAST_PART INT64_MAX

static inline bool part_is_last(const Part *part) {
    return part->number == part->count - 1;
}

enum { NO_REDUCED_AXIS = -1 };

// The one axis that a node reduces. NO_REDUCED_AXIS if it reduces none, or several at once.
int node_reduced_axis(const Node *node);

// Whether a stage reduces the same axis as its source does, with no move in between.
bool node_extends_chain(const Graph *graph, int node);

// Sets the pass's chain to its longest run of reducing stages, if it has any.
void pass_find_chain(const Planner *planner, Pass *pass);

// A block can be in parts if it has one index of the chain's result along the reduced axis. The
// terms' extents must be those of the pass's block shape.
bool pass_may_be_in_parts(const Graph *graph, const Pass *pass);

// Sets the terms' extents for the pass's block shape and parts of this length, or for blocks that
// are read whole if it is 0.
void pass_set_part_length(const Planner *planner, Pass *pass, int64_t length);

// The same with a length that suits the input's chunks and the budgets.
void pass_choose_parts(const Planner *planner, Pass *pass);

// Finds a part of a block, and the box that each term must be read or computed at for it. A term
// with an empty box is not needed. The number may be LAST_PART.
Part part_walk(const Graph *graph, const Pass *pass, const Box *block, int64_t number,
               Precision precision, Box *boxes);

// Whether a term is needed by every part, rather than by the chain's groups or the last part alone.
static inline bool term_feeds_chain(const Pass *pass, int term) {
    return pass_is_in_parts(pass) && term <= term_source(pass, pass->chain.first);
}

// The groups of a reducing stage whose last index lies in a range of its source.
Interval groups_completed(const Stage *stage, int axis, Interval taken);
