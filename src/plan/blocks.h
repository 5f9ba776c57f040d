// Chooses the block shape of one pass.
#pragma once

#include "src/plan/cost.h"

// Its cost has no slots, and infinite seconds, if no shape fits the budgets.
typedef struct {
    int64_t block[AXES];
    Cost cost;
    bool is_small; // So small that it was not worth a search.
} Choice;

// Both leave the pass with some block shape and its extents.
Choice pass_choose_block(const Planner *planner, Pass *pass);
Footprint pass_least_footprint(const Planner *planner, Pass *pass);

// Gives the pass a block shape, and its terms their extents.
Footprint pass_set_block(const Planner *planner, Pass *pass, const int64_t block[AXES]);
