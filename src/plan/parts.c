#include "src/plan/parts.h"

#include "src/plan/decode_rates.h"
#include "src/plan/pass_memory.h"
#include "src/plan/tuning.h"

#include <string.h>

int node_reduced_axis(const Node *node) {
    const Reduce *reduce = &node->stage.recipe.reduce;
    for (int axis = 0; node_is_reduction(node) && axis < AXES; axis++)
        if (reduce->factor[axis] == extent_voxels(reduce->factor))
            return axis;
    return NO_REDUCED_AXIS;
}

static int term_reduced_axis(const Graph *graph, const Pass *pass, int term) {
    const Term *it = &pass->terms[term];
    return it->is_leaf ? NO_REDUCED_AXIS : node_reduced_axis(&graph->nodes[it->node]);
}

static bool map_is_identity(const Map *map) {
    Map identity = map_identity();
    return memcmp(map, &identity, sizeof identity) == 0;
}

bool node_extends_chain(const Graph *graph, int node) {
    const Link *link = &graph->nodes[node].stage.input[INPUT_SOURCE];
    const Node *source = &graph->nodes[link->node];
    int axis = node_reduced_axis(&graph->nodes[node]);
    return axis != NO_REDUCED_AXIS && node_reduced_axis(source) == axis &&
           source->stage.recipe.operand_count == 0 && map_is_identity(&source->stage.placement) &&
           map_is_identity(&link->map);
}

static Chain chain_ending_at(const Graph *graph, const Pass *pass, int last) {
    Chain chain = {.first = last, .last = last, .axis = term_reduced_axis(graph, pass, last)};
    while (!pass->terms[term_source(pass, chain.first)].is_leaf &&
           node_extends_chain(graph, pass->terms[chain.first].node))
        chain.first = term_source(pass, chain.first);
    chain.length = min_i64(chain_span(graph, pass, &chain, last),
                           term_stage(graph, pass, chain.first)->source_shape.length[chain.axis]);
    return chain;
}

// Only the main line of sources is searched. An operand's long reduction gets a pass of its own.
void pass_find_chain(const Planner *planner, Pass *pass) {
    const Graph *graph = planner->graph;
    pass->chain = (Chain){0};
    for (int i = pass->term_count - 1; !pass->terms[i].is_leaf; i = term_source(pass, i)) {
        if (term_reduced_axis(graph, pass, i) == NO_REDUCED_AXIS)
            continue;
        Chain chain = chain_ending_at(graph, pass, i);
        if (chain.length > pass->chain.length)
            pass->chain = chain;
        i = chain.first;
    }
    if (pass->chain.length > 0)
        pass->chain.grain = term_source_grain(planner, pass, pass->chain.first, pass->chain.axis);
}

void pass_set_part_length(const Planner *planner, Pass *pass, int64_t length) {
    pass->part_length = length;
    pass->part_count = length > 0 ? divide_up(pass->chain.length, length) : 1;
    pass_bound_extents(planner, pass);
}

bool pass_may_be_in_parts(const Graph *graph, const Pass *pass) {
    const Chain *chain = &pass->chain;
    if (chain->length < 2)
        return false;
    int64_t extent[AXES];
    map_extent(&term_stage(graph, pass, chain->last)->placement, pass->terms[chain->last].extent,
               extent);
    return extent[chain->axis] == 1;
}

static bool pass_fits(const Planner *planner, const Pass *pass, int64_t slots) {
    PassMemory memory = pass_memory(planner, pass);
    return pass_memory_slots(&memory, planner->resources, (int)slots) == slots;
}

// The longest part that is worth having: whole chunks, at least a group of the first stage so that
// running totals are seldom touched, and enough bytes to outweigh a part's overhead. Where the
// device decodes, the totals cost it little, and a part is just what keeps its decoders busy.
static int64_t ample_part_length(const Planner *planner, const Pass *pass) {
    const Chain *chain = &pass->chain;
    const Stage *first = term_stage(planner->graph, pass, chain->first);
    double index_bytes = pass_memory(planner, pass).largest_buffer / (double)chain->length;
    double batch_bytes = pass_decoding_batch_bytes(planner, pass);
    int64_t group = batch_bytes > 0 ? 1 : first->recipe.reduce.factor[chain->axis];
    double most_bytes = batch_bytes > 0 ? 2 * batch_bytes - 1 : LARGE_BLOCK_BYTES;
    int64_t length = round_up(group, chain->grain);
    while (length < chain->length && 2 * (double)length * index_bytes <= most_bytes)
        length *= 2;
    return length;
}

// A block is read whole if it is no longer than an ample part and fits, or if no part fits either.
void pass_choose_parts(const Planner *planner, Pass *pass) {
    pass_set_part_length(planner, pass, 0);
    if (!pass_may_be_in_parts(planner->graph, pass) || planner->resources->wants_one_block)
        return;
    const Chain *chain = &pass->chain;
    int64_t length = ample_part_length(planner, pass);
    int64_t rank_blocks = divide_up(pass->block_count, planner->resources->ranks);
    if (length >= chain->length && pass_fits(planner, pass, min_i64(rank_blocks, AMPLE_SLOTS)))
        return;
    for (bool is_shortest = false; !is_shortest;) {
        is_shortest = length == chain->grain;
        if (length < chain->length) {
            pass_set_part_length(planner, pass, length);
            if (pass_fits(planner, pass, is_shortest ? 1 : AMPLE_SLOTS))
                return;
        }
        length = round_up(divide_up(length, 2), chain->grain);
    }
    pass_set_part_length(planner, pass, 0);
}

Interval groups_completed(const Stage *stage, int axis, Interval taken) {
    if (interval_is_empty(taken))
        return taken;
    int64_t factor = stage->recipe.reduce.factor[axis];
    bool ends_axis = taken.last + 1 == stage->source_shape.length[axis];
    return (Interval){taken.first / factor,
                      ends_axis ? taken.last / factor : (taken.last + 1) / factor - 1};
}

// Parts lie on a grid from the source's start, as its chunks do, wherever the block begins.
static Part part_within(const Pass *pass, const Box *source, int64_t number) {
    Interval all = box_interval(source, pass->chain.axis);
    int64_t length = pass->part_length, skipped = all.first / length;
    Part part = {.count = all.last / length - skipped + 1, .source = *source};
    part.number = min_i64(number, part.count - 1);
    int64_t start = (skipped + part.number) * length;
    box_set_interval(&part.source, pass->chain.axis,
                     interval_within(all, start, start + length - 1));
    return part;
}

Part part_walk(const Graph *graph, const Pass *pass, const Box *block, int64_t number,
               Precision precision, Box *boxes) {
    if (!pass_is_in_parts(pass)) {
        pass_walk(graph, pass, block, precision, boxes);
        return (Part){.count = 1};
    }
    const Chain *chain = &pass->chain;
    int root = pass->term_count - 1;
    int feeding = term_source(pass, chain->first), below_last = term_source(pass, chain->last);
    boxes[root] = *block;
    pass_walk_terms(graph, pass, root, feeding + 1, precision, boxes);

    // A block that is all padding needs nothing of the chain.
    const Stage *first = term_stage(graph, pass, chain->first);
    Box kernel = map_box(&first->placement, &boxes[chain->first]);
    Box source = stage_reach(graph, first, INPUT_SOURCE, &kernel, precision);
    Part part = box_voxels(&source) > 0 ? part_within(pass, &source, number) : (Part){.count = 1};

    boxes[feeding] = map_box(&first->input[INPUT_SOURCE].map, &part.source);
    pass_walk_terms(graph, pass, feeding, 0, precision, boxes);
    Interval taken = box_interval(&part.source, chain->axis);
    for (int term = chain->first; term <= below_last; term++) {
        taken = groups_completed(term_stage(graph, pass, term), chain->axis, taken);
        box_set_interval(&boxes[term], chain->axis, taken);
    }
    for (int term = below_last + 1; !part_is_last(&part) && term <= root; term++)
        boxes[term] = (Box){0};
    return part;
}
