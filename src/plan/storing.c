// The search changes one node at a time while that pays. It starts from storing nothing and, if
// that shows that scratch files matter, also from storing everything: some cuts only pay together.
// A job with reductions also starts from storing just their stages, since a copy of the input, once
// chosen, hides the gain of keeping a much smaller set of totals in its place.
//
// The work of that grows faster than the square of a job's size, so it is counted and limited. A
// thorough search, which finds the best block shape for every pass that it considers, comes first.
// If it reaches its limit, a quick search starts afresh. That one shares a fixed amount of work
// among the passes, mostly reuses block shapes, and keeps the best plan that it has when it must
// end.
#include "src/plan/storing.h"

#include "core/hash.h"
#include "src/plan/parts.h"
#include "src/plan/tuning.h"

#include <math.h>
#include <string.h>

enum { MAX_SWEEPS = 4 };

// With more errands than this, a thorough search has no hope of finishing, and is not begun.
enum { MOST_THOROUGH_ERRANDS = 256 };

// About how many passes a quick search prices for each errand, over all its starts and sweeps.
enum { QUICK_SEARCHES_AN_ERRAND = 6 };

// Passing over this many errands whose prices are known counts as one visit.
enum { ERRANDS_A_VISIT = 16 };

// A pass that decodes, computes or reads no more than once has little to gain from scratch.
#define SETTLED_AMPLIFICATION 2.0

struct Memo {
    Memo *older;
    uint64_t key;
    Choice choice;
};

struct Priced {
    Memo *memos;          // One for each tree of terms that the errand's pass has had.
    const Choice *latest; // For the tree that was priced last.
    bool is_current;      // No node of that tree has changed since.
    int first_node;       // The tree's nodes lie between this one and the errand's root.
};

// A scratch file is contiguous, so it gains nothing over an input or output that is too.
static bool is_worth_storing(const Graph *graph, const Node *node) {
    if (node->kind == NODE_DATASET)
        return extent_voxels(graph->datasets[node->dataset]->chunk) > 1;
    return node->kind == NODE_STAGE && (node != graph_output(graph) || graph->storage.chunked);
}

static void list_errands(Storing *storing, int *users) {
    const Graph *graph = storing->planner.graph;
    int last = graph->node_count - 1;
    graph_count_users(graph, users);
    Errand *next = storing->errands;
    for (int i = 0; i <= last; i++) {
        const Node *node = &graph->nodes[i];
        if (users[i] > 0 && node->kind == NODE_STAGE && node->stage.percentiles.node != NO_NODE)
            *next++ = (Errand){PASS_PERCENTILES, node->stage.percentiles.node, i};
        if (users[i] > 0 && is_worth_storing(graph, node))
            *next++ = (Errand){PASS_SCRATCH, i, NO_NODE};
    }
    *next++ = (Errand){PASS_OUTPUT, last, NO_NODE};
    storing->errand_count = (int)(next - storing->errands);
}

bool storing_open(Storing *storing, const Graph *graph, const Resources *resources, Error *error) {
    *storing = (Storing){.planner = {.graph = graph, .resources = resources}};
    Arena *arena = &storing->arena;
    size_t nodes = (size_t)graph->node_count;
    int *users = arena_new(arena, nodes, sizeof(int), error);
    storing->kept = arena_new(arena, nodes, sizeof(bool), error);
    storing->planner.stored = arena_new(arena, nodes, sizeof(bool), error);
    storing->errands = arena_new(arena, 2 * nodes + 1, sizeof(Errand), error);
    storing->priced = arena_new(arena, 2 * nodes + 1, sizeof(Priced), error);
    if (!users || !storing->kept || !storing->planner.stored || !storing->errands ||
        !storing->priced)
        return false;
    list_errands(storing, users);
    return planner_measure(&storing->planner, arena, error);
}

void storing_close(Storing *storing) {
    arena_free(&storing->arena);
}

bool storing_runs(const Storing *storing, int errand) {
    const Errand *it = &storing->errands[errand];
    return it->kind != PASS_SCRATCH || storing->planner.stored[it->root];
}

Pass storing_pass(Storing *storing, int errand) {
    const Errand *it = &storing->errands[errand];
    int size = dtype_size(storing->planner.graph->nodes[it->root].type);
    Pass pass = {.kind = it->kind,
                 .percentiles_for = it->percentiles_for,
                 .terms = storing->terms,
                 .sweeps = it->kind == PASS_PERCENTILES ? (size + 1) / 2 : 1};
    if (pass_expand(&storing->planner, &pass, it->root))
        pass_find_chain(&storing->planner, &pass);
    else
        pass.term_count = 0;
    return pass;
}

static uint64_t pass_key(const Storing *storing, const Pass *pass) {
    const Planner *planner = &storing->planner;
    uint64_t key = hash_add(HASH_START, &planner->read_toll, sizeof planner->read_toll);
    key = hash_add(key, &storing->is_quick, sizeof storing->is_quick);
    for (int i = 0; i < pass->term_count - 1 || i == 0; i++) {
        int node = pass->terms[i].node, state = 2 * node + planner->stored[node];
        key = hash_add(key, &state, sizeof state);
    }
    return key;
}

static bool storing_is_spent(const Storing *storing) {
    return storing->visits >= storing->visit_limit;
}

static Effort storing_effort(const Storing *storing, int errand) {
    if (!storing->is_quick)
        return (Effort){.allowance = storing->visit_limit - storing->visits};
    const Choice *own = storing->priced[errand].latest;
    return (Effort){.allowance = QUICK_VISITS / QUICK_SEARCHES_AN_ERRAND / storing->errand_count,
                    .is_quick = true,
                    .hints = {storing->latest, own && own->cost.slots > 0 ? own : NULL}};
}

// The best block shape known for a pass from storing_pass().
static const Choice *storing_block(Storing *storing, int errand, Pass *pass, Error *error) {
    Priced *priced = &storing->priced[errand];
    uint64_t key = pass_key(storing, pass);
    for (const Memo *memo = priced->memos; memo; memo = memo->older)
        if (memo->key == key)
            return &memo->choice;
    Memo *memo = arena_new(&storing->arena, 1, sizeof *memo, error);
    if (!memo)
        return NULL;
    Effort effort = storing_effort(storing, errand);
    *memo = (Memo){priced->memos, key,
                   pass_choose_block(&storing->planner, pass, &effort, &storing->visits)};
    priced->memos = memo;
    if (memo->choice.cost.slots > 0)
        storing->latest = &memo->choice;
    return &memo->choice;
}

bool storing_final_block(Storing *storing, int errand, Pass *pass, int pass_count, Choice *choice,
                         Error *error) {
    const Choice *known = storing_block(storing, errand, pass, error);
    if (!known)
        return false;
    Effort effort = {.allowance = POLISH_VISITS / pass_count, .is_quick = true, .hints = {known}};
    *choice = storing->is_quick
                  ? pass_choose_block(&storing->planner, pass, &effort, &storing->visits)
                  : *known;
    return true;
}

// The errand's price for what is stored, which is infinite if its pass has too many terms.
static const Choice *storing_price(Storing *storing, int errand, Error *error) {
    static const Choice too_many_terms = {.cost.seconds = INFINITY};
    Priced *priced = &storing->priced[errand];
    if (priced->is_current)
        return priced->latest;
    Pass pass = storing_pass(storing, errand);
    storing->visits += pass.term_count > 0 ? pass.term_count : MAX_TERMS;
    if (pass.term_count == 0)
        return &too_many_terms;
    priced->latest = storing_block(storing, errand, &pass, error);
    priced->is_current = priced->latest != NULL;
    priced->first_node = pass_root(&pass);
    for (int i = 0; i < pass.term_count; i++)
        priced->first_node = (int)min_i64(priced->first_node, pass.terms[i].node);
    return priced->latest;
}

// Stores a node that was not stored, or the other way round.
static void storing_toggle(Storing *storing, int node) {
    storing->planner.stored[node] = !storing->planner.stored[node];
    for (int errand = 0; errand < storing->errand_count; errand++)
        if (storing->priced[errand].first_node <= node && node <= storing->errands[errand].root)
            storing->priced[errand].is_current = false;
    storing->visits += storing->errand_count / ERRANDS_A_VISIT;
}

// Gives up, with seconds of at least `bound`, once it gets there.
static bool storing_total(Storing *storing, double bound, Totals *totals, Error *error) {
    *totals = (Totals){.is_small = true};
    for (int errand = 0; errand < storing->errand_count && totals->seconds < bound; errand++) {
        if (!storing_runs(storing, errand))
            continue;
        const Choice *choice = storing_price(storing, errand, error);
        if (!choice)
            return false;
        totals->seconds += choice->cost.seconds;
        totals->bytes_read += choice->cost.bytes_read;
        totals->stored_bytes_read += choice->cost.stored_bytes_read;
        totals->is_small = totals->is_small && choice->is_small;
    }
    return true;
}

static bool storing_try_other_way(Storing *storing, int node, Totals *best, Error *error) {
    const Planner *planner = &storing->planner;
    // No plan spends less on the rest than on this node's scratch file alone.
    if (!planner->stored[node] &&
        2 * node_storing_seconds(planner, &planner->graph->nodes[node]) > best->seconds)
        return true;
    storing_toggle(storing, node);
    Totals totals;
    if (!storing_total(storing, best->seconds, &totals, error))
        return false;
    if (totals.seconds < best->seconds)
        *best = totals;
    else
        storing_toggle(storing, node);
    return true;
}

static bool storing_improve(Storing *storing, Totals *best, Error *error) {
    double before = INFINITY;
    for (int sweep = 0; sweep < MAX_SWEEPS && best->seconds < before; sweep++) {
        before = best->seconds;
        for (int errand = 0; errand < storing->errand_count && !storing_is_spent(storing); errand++)
            if (storing->errands[errand].kind == PASS_SCRATCH &&
                !storing_try_other_way(storing, storing->errands[errand].root, best, error))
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

static bool storing_start(Storing *storing, Start start, Totals *totals, Error *error) {
    const Planner *planner = &storing->planner;
    for (int errand = 0; errand < storing->errand_count; errand++) {
        storing->priced[errand].is_current = false;
        int root = storing->errands[errand].root;
        if (storing->errands[errand].kind == PASS_SCRATCH)
            planner->stored[root] =
                start == START_EVERYTHING ||
                (start == START_REDUCTIONS && node_is_reduction(&planner->graph->nodes[root]));
    }
    return storing_total(storing, INFINITY, totals, error);
}

static bool storing_is_settled(const Storing *storing, const Totals *totals) {
    const Graph *graph = storing->planner.graph;
    return isfinite(totals->seconds) &&
           totals->bytes_read <= SETTLED_AMPLIFICATION * graph_input_bytes(graph) &&
           !memchr(storing->planner.stored, true, (size_t)graph->node_count);
}

// Searches afresh, and keeps the outcome unless the best so far is cheaper.
static bool storing_restart(Storing *storing, Start start, Totals *best, Error *error) {
    Planner *planner = &storing->planner;
    size_t nodes = (size_t)planner->graph->node_count;
    memcpy(storing->kept, planner->stored, nodes);
    Totals other;
    if (!storing_start(storing, start, &other, error) || !storing_improve(storing, &other, error))
        return false;
    if (other.seconds <= best->seconds)
        *best = other;
    else
        memcpy(planner->stored, storing->kept, nodes);
    return true;
}

// The first start must end by `first_limit` visits, and the others by `second_limit`.
static bool storing_search(Storing *storing, int64_t first_limit, int64_t second_limit,
                           Totals *totals, Error *error) {
    storing->visit_limit = first_limit;
    if (!storing_start(storing, START_NOTHING, totals, error))
        return false;
    if (totals->is_small)
        return true;
    if (!storing_improve(storing, totals, error))
        return false;
    if (storing_is_settled(storing, totals))
        return true;

    storing->visit_limit = second_limit;
    if (!storing_restart(storing, START_EVERYTHING, totals, error))
        return false;
    // Where nothing fits, the set that stores everything must stay, as it needs the least memory.
    bool may_gain = graph_reduces(storing->planner.graph) && isfinite(totals->seconds) &&
                    !storing_is_spent(storing);
    return !may_gain || storing_restart(storing, START_REDUCTIONS, totals, error);
}

bool storing_choose(Storing *storing, double read_toll, Totals *totals, Error *error) {
    storing->planner.read_toll = read_toll;
    if (!storing->is_quick && storing->errand_count <= MOST_THOROUGH_ERRANDS) {
        if (!storing_search(storing, THOROUGH_VISITS, THOROUGH_VISITS, totals, error))
            return false;
        if (!storing_is_spent(storing))
            return true;
    }
    storing->is_quick = true;
    int64_t limit = (int64_t)THOROUGH_VISITS + QUICK_VISITS;
    return storing_search(storing, (storing->visits + limit) / 2, limit, totals, error);
}
