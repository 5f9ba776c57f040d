#include "src/plan/terms.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const Planner *planner;
    Pass *pass;
    int begun; // Terms added or on their way, which also bounds the depth.
} Expansion;

static int expand(Expansion *tree, int node, bool may_read_scratch) {
    if (++tree->begun > MAX_TERMS)
        return NO_TERM;
    const Node *nodes = tree->planner->graph->nodes;
    const Stage *stage = &nodes[node].stage;
    Term term = {.node = node, .source = NO_TERM, .indices = NO_TERM};
    term.is_leaf =
        nodes[node].kind != NODE_STAGE || (may_read_scratch && tree->planner->stored[node]);
    if (!term.is_leaf)
        term.source = expand(tree, stage->source.node, true);
    if (!term.is_leaf && stage->recipe.primitive == PRIMITIVE_TAKE)
        term.indices = expand(tree, stage->indices.node, true);
    for (int i = 0; i < MAX_OPERANDS; i++) {
        bool is_used = !term.is_leaf && i < stage->recipe.operand_count;
        term.operand[i] = is_used ? expand(tree, stage->operand[i].node, true) : NO_TERM;
    }
    tree->pass->terms[tree->pass->term_count] = term;
    return tree->pass->term_count++;
}

bool pass_expand(const Planner *planner, Pass *pass, int root) {
    Expansion tree = {planner, pass, 0};
    pass->term_count = 0;
    pass->whole = shape_box(&planner->graph->nodes[root].shape);
    expand(&tree, root, pass->kind != PASS_SCRATCH);
    return tree.begun <= MAX_TERMS;
}

const DatasetInfo *term_dataset(const Planner *planner, const Pass *pass, int term) {
    int node = pass->terms[term].node;
    const Node *nodes = planner->graph->nodes;
    bool is_being_stored = pass->kind == PASS_SCRATCH && pass->term_count == 1;
    if (nodes[node].kind != NODE_DATASET || (planner->stored[node] && !is_being_stored))
        return NULL;
    return planner->graph->datasets[nodes[node].dataset];
}

void term_chunk(const Planner *planner, const Pass *pass, int term, int64_t chunk[AXES]) {
    const DatasetInfo *dataset = term_dataset(planner, pass, term);
    const Picks *picks = planner->graph->nodes[pass->terms[term].node].picks;
    for (int axis = 0; axis < AXES; axis++) {
        chunk[axis] = dataset ? dataset->chunk[axis] : 1;
        if (picks)
            chunk[axis] = picks_per_chunk(&picks[axis], chunk[axis]);
    }
}

static void bound_link(const Graph *graph, const Link *link, const int64_t outer[AXES],
                       Term *inner) {
    map_extent(&link->map, outer, inner->extent);
    for (int axis = 0; axis < AXES; axis++)
        inner->extent[axis] =
            min_i64(inner->extent[axis], graph->nodes[link->node].shape.length[axis]);
}

int64_t chain_span(const Graph *graph, const Pass *pass, const Chain *chain, int term) {
    int64_t span = 1;
    for (; term >= chain->first; term = pass->terms[term].source)
        span *= graph->nodes[pass->terms[term].node].stage.recipe.reduce.factor[chain->axis];
    return span;
}

// Cuts the extent of a chain stage's source to what one part gives it. The stage needs running
// totals unless every part ends where one of its groups does.
static void bound_to_part(const Graph *graph, Pass *pass, int term, int64_t extent[AXES]) {
    const Chain *chain = &pass->chain;
    int64_t length = pass->part_length;
    if (length % chain_span(graph, pass, chain, term) != 0) {
        memcpy(pass->terms[term].totals, extent, sizeof pass->terms[term].totals);
        pass->terms[term].totals[chain->axis] = 1;
    }
    // Out of step with the groups below, a part may also complete the short one at the axis's end.
    int64_t below = chain_span(graph, pass, chain, pass->terms[term].source);
    bool is_in_step = length % below == 0 || below % length == 0;
    extent[chain->axis] = min_i64(extent[chain->axis], divide_up(length, below) + !is_in_step);
}

void pass_bound_extents(const Planner *planner, Pass *pass) {
    const Graph *graph = planner->graph;
    memcpy(pass->terms[pass->term_count - 1].extent, pass->block, sizeof pass->block);
    for (int i = pass->term_count - 1; i >= 0; i--) {
        Term *term = &pass->terms[i];
        if (term->is_leaf)
            continue;
        const Stage *stage = &graph->nodes[term->node].stage;
        for (int k = 0; k < stage->recipe.operand_count; k++)
            bound_link(graph, &stage->operand[k], term->extent, &pass->terms[term->operand[k]]);
        int64_t extent[AXES];
        map_extent(&stage->placement, term->extent, extent);
        if (term->indices != NO_TERM)
            bound_link(graph, &stage->indices, extent, &pass->terms[term->indices]);
        stage_widen(stage, planner->spreads[term->node], extent);
        memset(term->totals, 0, sizeof term->totals);
        if (term_is_in_chain(pass, i))
            bound_to_part(graph, pass, i, extent);
        bound_link(graph, &stage->source, extent, &pass->terms[term->source]);
    }
}

void pass_walk_terms(const Graph *graph, const Pass *pass, int from, int to, Rigour rigour,
                     Box *boxes) {
    for (int i = from; i >= to; i--) {
        const Term *term = &pass->terms[i];
        if (term->is_leaf)
            continue;
        const Stage *stage = &graph->nodes[term->node].stage;
        for (int k = 0; k < stage->recipe.operand_count; k++)
            boxes[term->operand[k]] = map_box(&stage->operand[k].map, &boxes[i]);
        Box kernel = map_box(&stage->placement, &boxes[i]);
        if (term->indices != NO_TERM)
            boxes[term->indices] = map_box(&stage->indices.map, &kernel);
        Box reach = stage_reach(graph, stage, &kernel, rigour);
        boxes[term->source] = map_box(&stage->source.map, &reach);
    }
}

void pass_walk(const Graph *graph, const Pass *pass, const Box *block, Rigour rigour, Box *boxes) {
    boxes[pass->term_count - 1] = *block;
    pass_walk_terms(graph, pass, pass->term_count - 1, 0, rigour, boxes);
}

Kernel pass_kernel(const Graph *graph, const Pass *pass, int term, const View *views) {
    const Term *use = &pass->terms[term];
    const Stage *stage = &graph->nodes[use->node].stage;
    Kernel kernel = {.recipe = stage->recipe,
                     .target = map_view_inward(&stage->placement, &views[term])};
    Box reach = stage_reach(graph, stage, &kernel.target.box, REACH_EXACT);
    kernel.source = map_view(&stage->source.map, &views[use->source], &reach);
    kernel.source.type = graph->nodes[stage->source.node].type; // An unneeded view may be blank.
    if (use->indices != NO_TERM)
        kernel.indices = map_view(&stage->indices.map, &views[use->indices], &kernel.target.box);
    for (int k = 0; k < stage->recipe.operand_count; k++) {
        View operand = map_view(&stage->operand[k].map, &views[use->operand[k]], &views[term].box);
        kernel.operand[k] = map_view_inward(&stage->placement, &operand);
    }
    return kernel;
}

// How many steps of `step` lead from one multiple of `grain` to another.
static int64_t grain_in_steps(int64_t grain, int64_t step) {
    int64_t divisor = grain;
    for (int64_t rest = llabs(step); rest != 0;) {
        int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return grain / divisor;
}

static void grain_raise(const Map *map, const int64_t inner[AXES], int64_t outer[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        outer[map->axis[axis]] =
            max_i64(outer[map->axis[axis]], grain_in_steps(inner[axis], map->step[axis]));
}

static void grain_through(const Recipe *recipe, int64_t grain[AXES]) {
    for (int axis = 0; recipe->primitive == PRIMITIVE_REDUCE && axis < AXES; axis++)
        grain[axis] = grain_in_steps(grain[axis], recipe->reduce.factor[axis]);
}

static void term_grain(const Planner *planner, const Pass *pass, int last, int64_t grain[AXES]) {
    int64_t grains[MAX_TERMS][AXES] = {0};
    for (int i = 0; i <= last; i++) {
        const Term *term = &pass->terms[i];
        term_chunk(planner, pass, i, grains[i]);
        if (term->is_leaf)
            continue;
        const Stage *stage = &planner->graph->nodes[term->node].stage;
        int64_t kernel[AXES] = {1, 1, 1, 1, 1, 1};
        grain_raise(&stage->source.map, grains[term->source], kernel);
        grain_through(&stage->recipe, kernel);
        grain_raise(&stage->placement, kernel, grains[i]);
        for (int k = 0; k < stage->recipe.operand_count; k++)
            grain_raise(&stage->operand[k].map, grains[term->operand[k]], grains[i]);
    }
    memcpy(grain, grains[last], sizeof grains[0]);
}

void pass_grain(const Planner *planner, const Pass *pass, int64_t grain[AXES]) {
    term_grain(planner, pass, pass->term_count - 1, grain);
}

int64_t term_source_grain(const Planner *planner, const Pass *pass, int term, int axis) {
    int64_t of_node[AXES], as_seen[AXES] = {1, 1, 1, 1, 1, 1};
    term_grain(planner, pass, pass->terms[term].source, of_node);
    grain_raise(&planner->graph->nodes[pass->terms[term].node].stage.source.map, of_node, as_seen);
    return as_seen[axis];
}

double graph_input_bytes(const Graph *graph) {
    double bytes = 0;
    for (int i = 0; i < graph->node_count; i++)
        if (node_is_whole_dataset(&graph->nodes[i]))
            bytes += node_bytes(&graph->nodes[i]);
    return bytes;
}
