#include "src/plan/terms.h"

#include "core/mosaic.h"
#include "src/steps/grain.h"

#include <string.h>

typedef struct {
    const Planner *planner;
    Pass *pass;
    int begun; // Terms added or on their way, which also bounds the depth.
} Expansion;

static int expand(Expansion *tree, int node, bool may_read_scratch) {
    if (++tree->begun > MAX_TERMS)
        return -1; // The whole tree is discarded.
    const Node *nodes = tree->planner->graph->nodes;
    const Stage *stage = &nodes[node].stage;
    Term term = {.node = node};
    term.is_leaf =
        nodes[node].kind != NODE_STAGE || (may_read_scratch && tree->planner->stored[node]);
    term.input_count = term.is_leaf ? 0 : stage->input_count;
    for (int i = 0; i < term.input_count; i++)
        term.input[i] = expand(tree, stage->input[i].node, true);
    tree->pass->terms[tree->pass->term_count] = term;
    return tree->pass->term_count++;
}

bool planner_measure(Planner *planner, Arena *arena, Error *error) {
    const Graph *graph = planner->graph;
    planner->measurements = arena_new(arena, (size_t)graph->node_count, sizeof(void *), error);
    if (!planner->measurements)
        return false;
    for (int i = 0; i < graph->node_count; i++) {
        const Stage *stage = &graph->nodes[i].stage;
        if (graph->nodes[i].kind != NODE_STAGE || !stage_kind(stage)->measure)
            continue;
        planner->measurements[i] = stage_kind(stage)->measure(graph, stage, arena, error);
        if (!planner->measurements[i])
            return false;
    }
    return true;
}

bool pass_expand(const Planner *planner, Pass *pass, int root) {
    Expansion tree = {planner, pass, 0};
    pass->graph = planner->graph;
    pass->term_count = 0;
    pass->whole = shape_box(&planner->graph->nodes[root].shape);
    expand(&tree, root, pass->kind != PASS_SCRATCH);
    for (int term = 0; tree.begun <= MAX_TERMS && term < pass->term_count; term++) {
        const DatasetInfo *dataset = term_dataset(planner, pass, term);
        pass->terms[term].mosaic = dataset ? dataset->mosaic : NULL;
    }
    return tree.begun <= MAX_TERMS;
}

int term_user(const Pass *pass, int term, int *input) {
    for (int user = term + 1;; user++)
        for (*input = 0; *input < pass->terms[user].input_count; ++*input)
            if (pass->terms[user].input[*input] == term)
                return user;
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
    for (; term >= chain->first; term = term_source(pass, term))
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
    int64_t below = chain_span(graph, pass, chain, term_source(pass, term));
    bool is_in_step = length % below == 0 || below % length == 0;
    extent[chain->axis] = min_i64(extent[chain->axis], divide_up(length, below) + !is_in_step);
}

// Sets the extents of a stage's inputs from its own.
static void bound_inputs(const Planner *planner, Pass *pass, int number) {
    const Graph *graph = planner->graph;
    const Stage *stage = term_stage(graph, pass, number);
    Term *term = &pass->terms[number];
    memset(term->totals, 0, sizeof term->totals);
    for (int i = 0; i < stage_primitive_inputs(stage); i++) {
        int64_t extent[AXES];
        map_extent(&stage->placement, term->extent, extent);
        stage_kind(stage)->bound(stage, i, planner->measurements[term->node], extent);
        if (term_is_in_chain(pass, number))
            bound_to_part(graph, pass, number, extent);
        bound_link(graph, &stage->input[i], extent, &pass->terms[term->input[i]]);
    }
    for (int i = stage_primitive_inputs(stage); i < stage->input_count; i++)
        bound_link(graph, &stage->input[i], term->extent, &pass->terms[term->input[i]]);
}

void pass_bound_extents(const Planner *planner, Pass *pass) {
    memcpy(pass->terms[pass->term_count - 1].extent, pass->block, sizeof pass->block);
    for (int i = pass->term_count - 1; i >= 0; i--)
        if (!pass->terms[i].is_leaf)
            bound_inputs(planner, pass, i);
}

void pass_walk_terms(const Graph *graph, const Pass *pass, int from, int to, Precision precision,
                     Box *boxes) {
    for (int number = from; number >= to; number--) {
        const Term *term = &pass->terms[number];
        if (term->is_leaf)
            continue;
        const Stage *stage = term_stage(graph, pass, number);
        Box kernel = map_box(&stage->placement, &boxes[number]);
        for (int i = 0; i < stage->input_count; i++) {
            Box needed = i < stage_primitive_inputs(stage)
                             ? stage_reach(graph, stage, i, &kernel, precision)
                             : boxes[number];
            boxes[term->input[i]] = map_box(&stage->input[i].map, &needed);
        }
    }
}

void pass_walk(const Graph *graph, const Pass *pass, const Box *block, Precision precision,
               Box *boxes) {
    boxes[pass->term_count - 1] = *block;
    pass_walk_terms(graph, pass, pass->term_count - 1, 0, precision, boxes);
}

Kernel pass_kernel(const Graph *graph, const Pass *pass, int term, const View *views) {
    const Stage *stage = term_stage(graph, pass, term);
    const int *input = pass->terms[term].input;
    Kernel kernel = {.recipe = stage->recipe,
                     .target = map_view_inward(&stage->placement, &views[term])};
    int first_operand = stage_primitive_inputs(stage);
    for (int i = 0; i < first_operand; i++) {
        // A take's indices share the place of the first positions.
        View *view = i == INPUT_SOURCE ? &kernel.source : &kernel.positions[i - INPUT_POSITIONS];
        Box reach = stage_reach(graph, stage, i, &kernel.target.box, REACH_EXACT);
        *view = map_view(&stage->input[i].map, &views[input[i]], &reach);
        view->type = graph->nodes[stage->input[i].node].type; // An unneeded view may be blank.
    }
    for (int i = first_operand; i < stage->input_count; i++) {
        View operand = map_view(&stage->input[i].map, &views[input[i]], &views[term].box);
        kernel.operand[i - first_operand] = map_view_inward(&stage->placement, &operand);
    }
    return kernel;
}

// Raises `outer`, in the indices of a stage's node, to the grain that one of its inputs has.
static void grain_raise_by_input(const Stage *stage, int input, const int64_t inner[AXES],
                                 int64_t outer[AXES]) {
    if (input >= stage_primitive_inputs(stage)) {
        grain_raise(&stage->input[input].map, inner, outer);
        return;
    }
    int64_t kernel[AXES] = {1, 1, 1, 1, 1, 1};
    grain_raise(&stage->input[input].map, inner, kernel);
    if (stage_kind(stage)->grain)
        stage_kind(stage)->grain(stage, input, kernel);
    grain_raise(&stage->placement, kernel, outer);
}

static void term_grain(const Planner *planner, const Pass *pass, int last, int64_t grain[AXES]) {
    int64_t grains[MAX_TERMS][AXES] = {0};
    for (int i = 0; i <= last; i++) {
        const Term *term = &pass->terms[i];
        term_chunk(planner, pass, i, grains[i]);
        for (int k = 0; k < term->input_count; k++)
            grain_raise_by_input(term_stage(planner->graph, pass, i), k, grains[term->input[k]],
                                 grains[i]);
    }
    memcpy(grain, grains[last], sizeof grains[0]);
}

void pass_grain(const Planner *planner, const Pass *pass, int64_t grain[AXES]) {
    term_grain(planner, pass, pass->term_count - 1, grain);
}

int64_t term_source_grain(const Planner *planner, const Pass *pass, int term, int axis) {
    int64_t of_node[AXES], as_seen[AXES] = {1, 1, 1, 1, 1, 1};
    term_grain(planner, pass, term_source(pass, term), of_node);
    grain_raise(&planner->graph->nodes[pass->terms[term].node].stage.input[INPUT_SOURCE].map,
                of_node, as_seen);
    return as_seen[axis];
}

double graph_input_bytes(const Graph *graph) {
    double bytes = 0;
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (!node_is_whole_dataset(node))
            continue;
        const Mosaic *mosaic = graph->datasets[node->dataset]->mosaic;
        bytes += mosaic ? mosaic->voxels * dtype_size(mosaic->type) : node_bytes(node);
    }
    return bytes;
}
