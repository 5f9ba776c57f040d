// Chooses the block shape of one pass: the cheapest that fits the budgets, by the prices of cost.h.
// The planner calls this for each pass that it considers.
#pragma once

#include "src/plan/cost.h"

// A block shape and its cost. If no shape fits the budgets, the cost has no slots and infinite
// seconds.
typedef struct {
    int64_t block[AXES];
    Cost cost;
    bool is_small; // So small that it was not worth a search.
} BlockChoice;

enum { MAX_HINTS = 2 };

// How hard to look for a block shape.
typedef struct {
    // The search ends once it has made this many visits (see cost.h) and has a shape that fits.
    int64_t allowance;
    // A quick search prices each shape on fewer blocks, so that it can try enough of them.
    bool is_quick;
    const BlockChoice *hints[MAX_HINTS]; // What suited similar passes, to be tried first; or NULL.
} SearchEffort;

// Searches for a block shape, and adds that work to `visits`. The pass is left with whichever shape
// was tried last.
BlockChoice pass_choose_block(const Planner *planner, Pass *pass, const SearchEffort *effort,
                              int64_t *visits);

// Gives the pass its smallest possible block, and returns the memory that this needs.
PassMemory pass_least_memory(const Planner *planner, Pass *pass);

// Gives the pass a block shape, and its terms their extents.
PassMemory pass_set_block(const Planner *planner, Pass *pass, const int64_t block[AXES]);
