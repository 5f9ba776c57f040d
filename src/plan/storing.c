// The search changes one node at a time while that pays. It starts from storing nothing and, if
// that shows that scratch files matter, also from storing everything: some cuts only pay together.
#include "src/plan/storing.h"

#include "core/hash.h"

#include <math.h>
#include <string.h>

enum { MAX_SWEEPS = 4 };

// A pass that decodes, computes or reads no more than once has little to gain from scratch.
#define SETTLED_AMPLIFICATION 2.0

struct Memo {
    Memo *older;
    uint64_t key;
    Choice choice;
};

static void mark_inputs(const Stage *stage, bool *needed) {
    needed[stage->source.node] = true;
    if (stage->recipe.primitive == PRIMITIVE_TAKE)
        needed[stage->indices.node] = true;
    for (int i = 0; i < stage->recipe.operand_count; i++)
        needed[stage->operand[i].node] = true;
    if (stage->percentiles.node != NO_NODE)
        needed[stage->percentiles.node] = true;
}

// A scratch file is contiguous, so it gains nothing over an input or output that is too.
static bool is_worth_storing(const Graph *graph, const Node *node) {
    if (node->kind == NODE_DATASET)
        return extent_voxels(graph->datasets[node->dataset]->chunk) > 1;
    return node->kind == NODE_STAGE && (node != graph_output(graph) || graph->storage.chunked);
}

static void list_errands(Storing *storing, bool *needed) {
    const Graph *graph = storing->planner.graph;
    int last = graph->node_count - 1;
    needed[last] = true;
    for (int i = last; i >= 0; i--)
        if (needed[i] && graph->nodes[i].kind == NODE_STAGE)
            mark_inputs(&graph->nodes[i].stage, needed);
    Errand *next = storing->errands;
    for (int i = 0; i <= last; i++) {
        const Node *node = &graph->nodes[i];
        if (needed[i] && node->kind == NODE_STAGE && node->stage.percentiles.node != NO_NODE)
            *next++ = (Errand){PASS_PERCENTILES, node->stage.percentiles.node, i};
        if (needed[i] && is_worth_storing(graph, node))
            *next++ = (Errand){PASS_SCRATCH, i, NO_NODE};
    }
    *next++ = (Errand){PASS_OUTPUT, last, NO_NODE};
    storing->errand_count = (int)(next - storing->errands);
}

static bool measure_takes(Storing *storing, Error *error) {
    const Graph *graph = storing->planner.graph;
    for (int i = 0; i < graph->node_count; i++) {
        const Stage *stage = &graph->nodes[i].stage;
        if (graph->nodes[i].kind != NODE_STAGE || stage->recipe.primitive != PRIMITIVE_TAKE)
            continue;
        Spread *spread = arena_new(&storing->arena, 1, sizeof *spread, error);
        if (!spread || !spread_measure(&graph->nodes[stage->indices.node], spread, error))
            return false;
        storing->planner.spreads[i] = spread;
    }
    return true;
}

bool storing_open(Storing *storing, const Graph *graph, const Resources *resources, Error *error) {
    *storing = (Storing){.planner = {.graph = graph, .resources = resources}};
    Arena *arena = &storing->arena;
    size_t nodes = (size_t)graph->node_count;
    bool *needed = arena_new(arena, nodes, sizeof(bool), error);
    storing->kept = arena_new(arena, nodes, sizeof(bool), error);
    storing->planner.stored = arena_new(arena, nodes, sizeof(bool), error);
    storing->planner.spreads = arena_new(arena, nodes, sizeof(Spread *), error);
    storing->errands = arena_new(arena, 2 * nodes + 1, sizeof(Errand), error);
    storing->memos = arena_new(arena, 2 * nodes + 1, sizeof(Memo *), error);
    if (!needed || !storing->kept || !storing->planner.stored || !storing->planner.spreads ||
        !storing->errands || !storing->memos)
        return false;
    list_errands(storing, needed);
    return measure_takes(storing, error);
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
    if (!pass_expand(&storing->planner, &pass, it->root))
        pass.term_count = 0;
    return pass;
}

static uint64_t pass_key(const Planner *planner, const Pass *pass) {
    uint64_t key = hash_add(HASH_START, &planner->read_toll, sizeof planner->read_toll);
    for (int i = 0; i < pass->term_count - 1 || i == 0; i++) {
        int node = pass->terms[i].node, state = 2 * node + planner->stored[node];
        key = hash_add(key, &state, sizeof state);
    }
    return key;
}

const Choice *storing_block(Storing *storing, int errand, Pass *pass, Error *error) {
    uint64_t key = pass_key(&storing->planner, pass);
    for (const Memo *memo = storing->memos[errand]; memo; memo = memo->older)
        if (memo->key == key)
            return &memo->choice;
    Memo *memo = arena_new(&storing->arena, 1, sizeof *memo, error);
    if (!memo)
        return NULL;
    *memo = (Memo){storing->memos[errand], key, pass_choose_block(&storing->planner, pass)};
    storing->memos[errand] = memo;
    return &memo->choice;
}

// Gives up, with seconds of at least `bound`, once it gets there.
static bool storing_total(Storing *storing, double bound, Totals *totals, Error *error) {
    *totals = (Totals){.is_small = true};
    for (int errand = 0; errand < storing->errand_count && totals->seconds < bound; errand++) {
        if (!storing_runs(storing, errand))
            continue;
        Pass pass = storing_pass(storing, errand);
        if (pass.term_count == 0) {
            *totals = (Totals){.seconds = INFINITY};
            break;
        }
        const Choice *choice = storing_block(storing, errand, &pass, error);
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
    bool *stored = &planner->stored[node];
    // No plan spends less on the rest than on this node's scratch file alone.
    if (!*stored && 2 * node_storing_seconds(planner, &planner->graph->nodes[node]) > best->seconds)
        return true;
    *stored = !*stored;
    Totals totals;
    if (!storing_total(storing, best->seconds, &totals, error))
        return false;
    if (totals.seconds < best->seconds)
        *best = totals;
    else
        *stored = !*stored;
    return true;
}

static bool storing_improve(Storing *storing, Totals *best, Error *error) {
    double before = INFINITY;
    for (int sweep = 0; sweep < MAX_SWEEPS && best->seconds < before; sweep++) {
        before = best->seconds;
        for (int errand = 0; errand < storing->errand_count; errand++)
            if (storing->errands[errand].kind == PASS_SCRATCH &&
                !storing_try_other_way(storing, storing->errands[errand].root, best, error))
                return false;
    }
    return true;
}

static bool storing_start(Storing *storing, bool stores_all, Totals *totals, Error *error) {
    for (int errand = 0; errand < storing->errand_count; errand++)
        if (storing->errands[errand].kind == PASS_SCRATCH)
            storing->planner.stored[storing->errands[errand].root] = stores_all;
    return storing_total(storing, INFINITY, totals, error);
}

static bool storing_is_settled(const Storing *storing, const Totals *totals) {
    const Graph *graph = storing->planner.graph;
    return isfinite(totals->seconds) &&
           totals->bytes_read <= SETTLED_AMPLIFICATION * graph_input_bytes(graph) &&
           !memchr(storing->planner.stored, true, (size_t)graph->node_count);
}

bool storing_choose(Storing *storing, double read_toll, Totals *totals, Error *error) {
    Planner *planner = &storing->planner;
    size_t nodes = (size_t)planner->graph->node_count;
    planner->read_toll = read_toll;
    if (!storing_start(storing, false, totals, error))
        return false;
    if (totals->is_small)
        return true;
    if (!storing_improve(storing, totals, error))
        return false;
    if (storing_is_settled(storing, totals))
        return true;

    memcpy(storing->kept, planner->stored, nodes);
    Totals other;
    if (!storing_start(storing, true, &other, error) || !storing_improve(storing, &other, error))
        return false;
    if (other.seconds <= totals->seconds)
        *totals = other;
    else
        memcpy(planner->stored, storing->kept, nodes);
    return true;
}
