// Chooses the nodes that go through scratch files, which settles the passes of a plan. Storing a
// node costs a pass of its own, and saves decoding or computing it again for each block that needs
// it. plan_make() calls this.
#pragma once

#include "src/plan/candidates.h"

// Leaves the cheapest set that it finds in the planner's `stored`. If no set fits the budgets, it
// leaves the one that needs the least memory. `read_penalty` is as in Planner.
bool scratch_choose(Candidates *candidates, double read_penalty, PlanCost *total, Error *error);
