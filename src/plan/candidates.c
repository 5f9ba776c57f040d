#include "src/plan/candidates.h"

#include "core/hash.h"
#include "src/plan/parts.h"
#include "src/plan/tuning.h"

#include <math.h>
#include <string.h>

// About how many passes a quick search prices for each candidate, over all its starts and rounds.
enum { QUICK_SEARCHES_A_CANDIDATE = 6 };

// Passing over this many candidates whose prices are known counts as one visit.
enum { CANDIDATES_A_VISIT = 16 };

// The block shape that was chosen for one tree of terms, which `key` is a hash of.
struct KnownChoice {
    KnownChoice *older;
    uint64_t key;
    BlockChoice choice;
};

struct PriceCache {
    KnownChoice *known;        // One for each tree of terms that the candidate's pass has had.
    const BlockChoice *latest; // For the tree that was priced last.
    bool is_current;           // No node of that tree has changed since.
    int first_node;            // The tree's nodes lie between this one and the candidate's root.
};

// A scratch file is contiguous, so a copy of a contiguous input or output would gain nothing.
static bool is_worth_storing(const Graph *graph, const Node *node) {
    if (node->kind == NODE_DATASET)
        return extent_voxels(graph->datasets[node->dataset]->chunk) > 1;
    return node->kind == NODE_STAGE && (node != graph_output(graph) || graph->storage.chunked);
}

static void list_candidates(Candidates *candidates, int *users) {
    const Graph *graph = candidates->planner.graph;
    int last = graph->node_count - 1;
    graph_count_users(graph, users);
    Candidate *next = candidates->list;
    for (int i = 0; i <= last; i++) {
        const Node *node = &graph->nodes[i];
        if (users[i] > 0 && node->kind == NODE_STAGE && node->stage.percentiles.node != NO_NODE)
            *next++ = (Candidate){PASS_PERCENTILES, node->stage.percentiles.node, i};
        if (users[i] > 0 && is_worth_storing(graph, node))
            *next++ = (Candidate){PASS_SCRATCH, i, NO_NODE};
    }
    *next++ = (Candidate){PASS_OUTPUT, last, NO_NODE};
    candidates->count = (int)(next - candidates->list);
}

bool candidates_open(Candidates *candidates, const Graph *graph, const Resources *resources,
                     Error *error) {
    *candidates = (Candidates){.planner = {.graph = graph, .resources = resources}};
    Arena *arena = &candidates->arena;
    size_t nodes = (size_t)graph->node_count;
    int *users = arena_new(arena, nodes, sizeof(int), error);
    candidates->saved_stored = arena_new(arena, nodes, sizeof(bool), error);
    candidates->planner.stored = arena_new(arena, nodes, sizeof(bool), error);
    candidates->list = arena_new(arena, 2 * nodes + 1, sizeof(Candidate), error);
    candidates->caches = arena_new(arena, 2 * nodes + 1, sizeof(PriceCache), error);
    if (!users || !candidates->saved_stored || !candidates->planner.stored || !candidates->list ||
        !candidates->caches)
        return false;
    list_candidates(candidates, users);
    return planner_measure(&candidates->planner, arena, error);
}

void candidates_close(Candidates *candidates) {
    arena_free(&candidates->arena);
}

bool candidate_runs(const Candidates *candidates, int candidate) {
    const Candidate *it = &candidates->list[candidate];
    return it->kind != PASS_SCRATCH || candidates->planner.stored[it->root];
}

Pass candidate_pass(Candidates *candidates, int candidate) {
    const Candidate *it = &candidates->list[candidate];
    int size = dtype_size(candidates->planner.graph->nodes[it->root].type);
    Pass pass = {.kind = it->kind,
                 .percentiles_for = it->percentiles_for,
                 .terms = candidates->terms,
                 .sweeps = it->kind == PASS_PERCENTILES ? (size + 1) / 2 : 1};
    if (pass_expand(&candidates->planner, &pass, it->root))
        pass_find_chain(&candidates->planner, &pass);
    else
        pass.term_count = 0;
    return pass;
}

// A hash of all that the price of one candidate depends on. Whether its own root is stored does not
// matter, unless the root is its only term.
static uint64_t pass_key(const Candidates *candidates, const Pass *pass) {
    const Planner *planner = &candidates->planner;
    uint64_t key = hash_add(HASH_START, &planner->read_penalty, sizeof planner->read_penalty);
    key = hash_add(key, &candidates->is_quick, sizeof candidates->is_quick);
    for (int i = 0; i < pass->term_count - 1 || i == 0; i++) {
        int node = pass->terms[i].node, state = 2 * node + planner->stored[node];
        key = hash_add(key, &state, sizeof state);
    }
    return key;
}

bool candidates_are_out_of_visits(const Candidates *candidates) {
    return candidates->visits >= candidates->visit_limit;
}

static SearchEffort candidate_effort(const Candidates *candidates, int candidate) {
    if (!candidates->is_quick)
        return (SearchEffort){.allowance = candidates->visit_limit - candidates->visits};
    const BlockChoice *own = candidates->caches[candidate].latest;
    return (SearchEffort){.allowance =
                              QUICK_VISITS / QUICK_SEARCHES_A_CANDIDATE / candidates->count,
                          .is_quick = true,
                          .hints = {candidates->latest, own && own->cost.slots > 0 ? own : NULL}};
}

// The best block shape known for a pass from candidate_pass().
static const BlockChoice *candidate_block(Candidates *candidates, int candidate, Pass *pass,
                                          Error *error) {
    PriceCache *cache = &candidates->caches[candidate];
    uint64_t key = pass_key(candidates, pass);
    for (const KnownChoice *known = cache->known; known; known = known->older)
        if (known->key == key)
            return &known->choice;
    KnownChoice *known = arena_new(&candidates->arena, 1, sizeof *known, error);
    if (!known)
        return NULL;
    SearchEffort effort = candidate_effort(candidates, candidate);
    *known =
        (KnownChoice){cache->known, key,
                      pass_choose_block(&candidates->planner, pass, &effort, &candidates->visits)};
    cache->known = known;
    if (known->choice.cost.slots > 0)
        candidates->latest = &known->choice;
    return &known->choice;
}

bool candidate_final_block(Candidates *candidates, int candidate, Pass *pass, int pass_count,
                           BlockChoice *choice, Error *error) {
    const BlockChoice *known = candidate_block(candidates, candidate, pass, error);
    if (!known)
        return false;
    SearchEffort effort = {
        .allowance = POLISH_VISITS / pass_count, .is_quick = true, .hints = {known}};
    *choice = candidates->is_quick
                  ? pass_choose_block(&candidates->planner, pass, &effort, &candidates->visits)
                  : *known;
    return true;
}

// The candidate's price for what is stored, which is infinite if its pass has too many terms.
static const BlockChoice *candidate_price(Candidates *candidates, int candidate, Error *error) {
    static const BlockChoice too_many_terms = {.cost.seconds = INFINITY};
    PriceCache *cache = &candidates->caches[candidate];
    if (cache->is_current)
        return cache->latest;
    Pass pass = candidate_pass(candidates, candidate);
    candidates->visits += pass.term_count > 0 ? pass.term_count : MAX_TERMS;
    if (pass.term_count == 0)
        return &too_many_terms;
    cache->latest = candidate_block(candidates, candidate, &pass, error);
    cache->is_current = cache->latest != NULL;
    cache->first_node = pass_root(&pass);
    for (int i = 0; i < pass.term_count; i++)
        cache->first_node = (int)min_i64(cache->first_node, pass.terms[i].node);
    return cache->latest;
}

void candidates_toggle(Candidates *candidates, int node) {
    candidates->planner.stored[node] = !candidates->planner.stored[node];
    for (int candidate = 0; candidate < candidates->count; candidate++)
        if (candidates->caches[candidate].first_node <= node &&
            node <= candidates->list[candidate].root)
            candidates->caches[candidate].is_current = false;
    candidates->visits += candidates->count / CANDIDATES_A_VISIT;
}

bool candidates_total(Candidates *candidates, double bound, PlanCost *total, Error *error) {
    *total = (PlanCost){.is_small = true};
    for (int candidate = 0; candidate < candidates->count && total->seconds < bound; candidate++) {
        if (!candidate_runs(candidates, candidate))
            continue;
        const BlockChoice *choice = candidate_price(candidates, candidate, error);
        if (!choice)
            return false;
        total->seconds += choice->cost.seconds;
        total->bytes_read += choice->cost.bytes_read;
        total->stored_bytes_read += choice->cost.stored_bytes_read;
        total->is_small = total->is_small && choice->is_small;
    }
    return true;
}

void candidates_forget_current(Candidates *candidates) {
    for (int candidate = 0; candidate < candidates->count; candidate++)
        candidates->caches[candidate].is_current = false;
}
