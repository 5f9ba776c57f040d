// Adds up the memory that a pass needs at its terms' extents, by the rules above Pass in pass.h.
// The planner uses this to see how many slots fit the budgets.
#pragma once

#include "src/plan/terms.h"

// In bytes. They are doubles, as a shape that is only tried may be far larger than any memory.
typedef struct {
    double slot_host, slot_device;
    double shared_host, shared_device; // What the slots of a pass in parts take turns with.
    double largest_buffer;             // Of the dense ones on the host.
    double chunk_staging; // The most that one chunk holds while it is decoded or encoded.
    double slot_staging;  // The part of `slot_host` that is staging memory for a mosaic's tiles.
} PassMemory;

PassMemory pass_memory(const Planner *planner, const Pass *pass);

// What one slot and one chunk in flight take of the host budget.
double pass_memory_least_host(const PassMemory *memory);

// The most slots that the budgets hold, which may be none.
int pass_memory_slots(const PassMemory *memory, const Resources *resources, int most);

// What the pass's chunks may hold beside `slots` slots.
double pass_memory_staging(const PassMemory *memory, const Resources *resources, int slots);

// Sets the pass's slots, and its use of the budgets.
void pass_set_slots(const Planner *planner, Pass *pass, int slots);

// How many slots fit the budgets, up to `most` and to the number that a rank has work for.
int pass_useful_slots(const Planner *planner, const Pass *pass, int most);
