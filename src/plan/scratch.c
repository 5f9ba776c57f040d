// The search changes one node at a time for as long as that makes the plan cheaper. It starts from
// storing nothing. If that shows that scratch files matter, it also starts from storing everything,
// since some scratch files only pay together. A job with reductions also starts from storing just
// their stages, since a copy of the input, once chosen, hides the gain of keeping a much smaller
// set of totals in its place.
//
// That work grows faster than the square of a job's size, so it is counted and limited. A thorough
// search, which finds the best block shape for every pass that it considers, comes first. If it
// reaches its limit, a quick search starts afresh. That one shares a fixed amount of work among the
// passes, mostly reuses block shapes, and keeps the best plan that it has when it must end.
#include "src/plan/scratch.h"

#include "src/plan/tuning.h"

#include <math.h>
#include <string.h>

// How often one start goes over all the nodes, at most.
enum { MAX_ROUNDS = 4 };

// With more candidates than this, a thorough search has no hope of finishing, and is not begun.
enum { MOST_THOROUGH_CANDIDATES = 256 };

// A plan with no scratch files that reads its input at most this often has little to gain from any.
#define SETTLED_AMPLIFICATION 2.0

// Stores a node, or stops storing it, and keeps the change if the plan becomes cheaper.
static bool try_toggling(Candidates *candidates, int node, PlanCost *best, Error *error) {
    const Planner *planner = &candidates->planner;
    // Storing cannot pay if writing this one file would take over half of the best time so far.
    if (!planner->stored[node] &&
        2 * node_storing_seconds(planner, &planner->graph->nodes[node]) > best->seconds)
        return true;
    candidates_toggle(candidates, node);
    PlanCost total;
    if (!candidates_total(candidates, best->seconds, &total, error))
        return false;
    if (total.seconds < best->seconds)
        *best = total;
    else
        candidates_toggle(candidates, node);
    return true;
}

static bool improve(Candidates *candidates, PlanCost *best, Error *error) {
    double before = INFINITY;
    for (int round = 0; round < MAX_ROUNDS && best->seconds < before; round++) {
        before = best->seconds;
        for (int candidate = 0;
             candidate < candidates->count && !candidates_are_out_of_visits(candidates);
             candidate++)
            if (candidates->list[candidate].kind == PASS_SCRATCH &&
                !try_toggling(candidates, candidates->list[candidate].root, best, error))
                return false;
    }
    return true;
}

// The nodes that a search begins by storing.
typedef enum { START_NOTHING, START_EVERYTHING, START_REDUCTIONS } Start;

static bool graph_reduces(const Graph *graph) {
    for (int node = 0; node < graph->node_count; node++)
        if (node_is_reduction(&graph->nodes[node]))
            return true;
    return false;
}

static bool start_from(Candidates *candidates, Start start, PlanCost *total, Error *error) {
    const Planner *planner = &candidates->planner;
    candidates_forget_current(candidates);
    for (int candidate = 0; candidate < candidates->count; candidate++) {
        int root = candidates->list[candidate].root;
        if (candidates->list[candidate].kind == PASS_SCRATCH)
            planner->stored[root] =
                start == START_EVERYTHING ||
                (start == START_REDUCTIONS && node_is_reduction(&planner->graph->nodes[root]));
    }
    return candidates_total(candidates, INFINITY, total, error);
}

static bool has_little_to_gain(const Candidates *candidates, const PlanCost *total) {
    const Graph *graph = candidates->planner.graph;
    return isfinite(total->seconds) &&
           total->bytes_read <= SETTLED_AMPLIFICATION * graph_input_bytes(graph) &&
           !memchr(candidates->planner.stored, true, (size_t)graph->node_count);
}

// Searches afresh, and keeps the outcome unless the best so far is cheaper.
static bool restart_from(Candidates *candidates, Start start, PlanCost *best, Error *error) {
    Planner *planner = &candidates->planner;
    size_t nodes = (size_t)planner->graph->node_count;
    memcpy(candidates->saved_stored, planner->stored, nodes);
    PlanCost other;
    if (!start_from(candidates, start, &other, error) || !improve(candidates, &other, error))
        return false;
    if (other.seconds <= best->seconds)
        *best = other;
    else
        memcpy(planner->stored, candidates->saved_stored, nodes);
    return true;
}

// The first start must end by `first_limit` visits, and the others by `second_limit`.
static bool search(Candidates *candidates, int64_t first_limit, int64_t second_limit,
                   PlanCost *total, Error *error) {
    candidates->visit_limit = first_limit;
    if (!start_from(candidates, START_NOTHING, total, error))
        return false;
    if (total->is_small)
        return true;
    if (!improve(candidates, total, error))
        return false;
    if (has_little_to_gain(candidates, total))
        return true;

    candidates->visit_limit = second_limit;
    if (!restart_from(candidates, START_EVERYTHING, total, error))
        return false;
    // Where nothing fits, the set that stores everything must stay, as it needs the least memory.
    bool may_gain = graph_reduces(candidates->planner.graph) && isfinite(total->seconds) &&
                    !candidates_are_out_of_visits(candidates);
    return !may_gain || restart_from(candidates, START_REDUCTIONS, total, error);
}

bool scratch_choose(Candidates *candidates, double read_penalty, PlanCost *total, Error *error) {
    candidates->planner.read_penalty = read_penalty;
    if (!candidates->is_quick && candidates->count <= MOST_THOROUGH_CANDIDATES) {
        if (!search(candidates, THOROUGH_VISITS, THOROUGH_VISITS, total, error))
            return false;
        if (!candidates_are_out_of_visits(candidates))
            return true;
    }
    candidates->is_quick = true;
    int64_t limit = (int64_t)THOROUGH_VISITS + QUICK_VISITS;
    return search(candidates, (candidates->visits + limit) / 2, limit, total, error);
}
