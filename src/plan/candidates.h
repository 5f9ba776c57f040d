// Lists every pass that a plan might have, and prices each for the nodes that are stored at the
// moment. The search in scratch.h changes those nodes one at a time and asks for the total again,
// so prices are cached. plan_make() then takes the passes that remain.
#pragma once

#include "src/plan/blocks.h"

// A pass that a plan might have, before it has terms.
typedef struct {
    PassKind kind;
    int root;            // The node that it computes.
    int percentiles_for; // As in Pass.
} Candidate;

typedef struct KnownChoice KnownChoice;
typedef struct PriceCache PriceCache;

typedef struct {
    Planner planner;
    Arena arena;
    Candidate *list; // In the order in which they would run.
    int count;
    PriceCache *caches; // By candidate: the block shapes that have been chosen so far.
    bool *saved_stored; // Room for a search to save the planner's `stored` while it tries others.
    Term terms[MAX_TERMS];
    int64_t visits;      // The planner's work so far. See cost.h.
    int64_t visit_limit; // Where the search that is under way must end.
    bool is_quick;       // A thorough search would take too long, so passes are priced roughly.
    const BlockChoice *latest; // The shape last chosen for any pass, as a hint for the next.
} Candidates;

// Sums over the passes of a plan.
typedef struct {
    double seconds; // Infinite if a pass does not fit.
    double bytes_read, stored_bytes_read;
    bool is_small; // Every pass is too small to be worth a search.
} PlanCost;

// The candidates must be closed after a failure too.
bool candidates_open(Candidates *candidates, const Graph *graph, const Resources *resources,
                     Error *error);
void candidates_close(Candidates *candidates);

// Stores a node that was not stored, or the other way round.
void candidates_toggle(Candidates *candidates, int node);

// Must be called when the planner's `stored` or `read_penalty` is changed in any other way.
void candidates_forget_current(Candidates *candidates);

// Adds up the passes that run. It stops early once the seconds reach `bound`.
bool candidates_total(Candidates *candidates, double bound, PlanCost *total, Error *error);

bool candidates_are_out_of_visits(const Candidates *candidates);

// Whether a candidate is a pass of the plan, given what is stored.
bool candidate_runs(const Candidates *candidates, int candidate);

// The candidate's pass, with no block shape yet. It has no terms if it would have too many. Its
// terms last until the next call.
Pass candidate_pass(Candidates *candidates, int candidate);

// The block shape to run a pass from candidate_pass() with, once scratch_choose() has succeeded.
// The pass is one of `pass_count`, which share the work of improving on a quick search.
bool candidate_final_block(Candidates *candidates, int candidate, Pass *pass, int pass_count,
                           BlockChoice *choice, Error *error);
