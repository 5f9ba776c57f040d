// The memory that a pass needs at its terms' extents, by the rules above Pass in plan.h.
#pragma once

#include "src/plan/terms.h"

// In bytes. They are doubles, as a shape that is only tried may be far larger than any memory.
typedef struct {
    double slot_host, slot_device;
    double shared_host, shared_device; // What the slots of a pass in parts take turns with.
    double largest_buffer;             // Of the dense ones on the host.
    double chunk_staging; // The most that one chunk holds while it is decoded or encoded.
} Footprint;

Footprint pass_footprint(const Planner *planner, const Pass *pass);

// What one slot and one chunk in flight take of the host budget.
double footprint_least_host(const Footprint *footprint);

// The most slots that the budgets hold, which may be none.
int footprint_slots(const Footprint *footprint, const Resources *resources, int most);

// What the pass's chunks may hold beside `slots` slots.
double footprint_staging(const Footprint *footprint, const Resources *resources, int slots);

// Sets the pass's slots, and its use of the budgets.
void pass_set_slots(const Planner *planner, Pass *pass, int slots);
