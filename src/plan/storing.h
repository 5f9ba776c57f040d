// Chooses the nodes that go through scratch files, and so the passes.
#pragma once

#include "src/plan/blocks.h"

// A pass before it has terms.
typedef struct {
    PassKind kind;
    int root;
    int percentiles_for;
} Errand;

typedef struct Memo Memo;
typedef struct Priced Priced;

// Starts from storing_open(), and is closed after a failure too.
typedef struct {
    Planner planner;
    Arena arena;
    Errand *errands; // Every pass that a plan might have, in the order they would run.
    int errand_count;
    Priced *priced; // By errand: the block shapes chosen so far.
    bool *kept;     // A second set of stored nodes.
    Term terms[MAX_TERMS];
    int64_t visits;       // The planner's work so far. See cost.h.
    int64_t visit_limit;  // Where the search under way must end.
    bool is_quick;        // A thorough search was out of reach, so passes are priced roughly.
    const Choice *latest; // The shape last chosen for any pass, as a hint for the next.
} Storing;

// Totals over a plan's passes.
typedef struct {
    double seconds; // Infinite if a pass does not fit.
    double bytes_read, stored_bytes_read;
    bool is_small;
} Totals;

bool storing_open(Storing *storing, const Graph *graph, const Resources *resources, Error *error);
void storing_close(Storing *storing);

// Leaves the cheapest set found in the planner's `stored`. If none fits, that is the set that
// needs the least memory.
bool storing_choose(Storing *storing, double read_toll, Totals *totals, Error *error);

// Whether the errand is a pass, given what is stored.
bool storing_runs(const Storing *storing, int errand);

// The errand's pass with no block shape yet, or with no terms if it would have too many. Its terms
// last until the next call.
Pass storing_pass(Storing *storing, int errand);

// The block shape to run a pass from storing_pass() with, once storing_choose() has succeeded. The
// pass is one of `pass_count`, which share the work of improving on a quick search.
bool storing_final_block(Storing *storing, int errand, Pass *pass, int pass_count, Choice *choice,
                         Error *error);
