// Chooses the block shape of one pass.
#pragma once

#include "src/plan/cost.h"

// Its cost has no slots, and infinite seconds, if no shape fits the budgets.
typedef struct {
    int64_t block[AXES];
    Cost cost;
    bool is_small; // So small that it was not worth a search.
} Choice;

enum { MAX_HINTS = 2 };

// How hard to look for a block shape.
typedef struct {
    // The search ends once it has made this many visits (see cost.h) and has a shape that fits.
    int64_t allowance;
    // A quick search prices each shape on fewer blocks, so that it can try enough of them.
    bool is_quick;
    const Choice *hints[MAX_HINTS]; // What suited similar passes, to be tried first; or NULL.
} Effort;

// Both leave the pass with some block shape and its extents. The search adds its work to `visits`.
Choice pass_choose_block(const Planner *planner, Pass *pass, const Effort *effort, int64_t *visits);
Footprint pass_least_footprint(const Planner *planner, Pass *pass);

// Gives the pass a block shape, and its terms their extents.
Footprint pass_set_block(const Planner *planner, Pass *pass, const int64_t block[AXES]);
