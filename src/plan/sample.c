#include "src/plan/sample.h"

#include "src/plan/parts.h"
#include "src/plan/strips.h"
#include "src/plan/tuning.h"

static void sample_add_term(BlockSample *sample, const Planner *planner, const Pass *pass, int term,
                            const Box *boxes) {
    const Node *node = &planner->graph->nodes[pass->terms[term].node];
    const Box *box = &boxes[term];
    Workload *work = &sample->blocks;
    bool on_device = planner->resources->on_device && pass_uses_backend(pass);
    bool is_leaf = pass->terms[term].is_leaf, is_last = term == pass->term_count - 1;
    work->rank_seconds += TERM_SECONDS;
    bool is_downloaded = is_last && !pass_encodes_on_device(pass);
    bool is_uploaded = is_leaf && !term_decodes_on_device(&pass->terms[term]);
    if (on_device && (is_uploaded || is_downloaded) && !sample->is_fixed[term])
        work_transfer(work, node, box);
    if (!is_leaf)
        work_compute(work, node, box, on_device);
    else if (node->kind != NODE_TABLE && !sample->is_fixed[term])
        work_read(work, planner, pass, term, boxes, sample->most_strips);
    if (is_last)
        work_write(work, planner, pass, box);
}

// Adds what feeds the chain of a block in parts, and returns the number of parts. The first and the
// last may be short, so each stands for itself alone.
static int64_t sample_add_parts(BlockSample *sample, const Planner *planner, const Pass *pass,
                                const Box *block) {
    Box boxes[MAX_TERMS];
    int64_t count = part_walk(planner->graph, pass, block, 0, REACH_ESTIMATE, boxes).count;
    int64_t sampled = min_i64(count, PART_SAMPLES);
    for (int64_t i = 0; i < sampled; i++) {
        if (i > 0)
            part_walk(planner->graph, pass, block, i * (count - 1) / (sampled - 1), REACH_ESTIMATE,
                      boxes);
        BlockSample part = *sample;
        part.blocks = (Workload){.blocks = sample->blocks.blocks};
        for (int term = 0; term_feeds_chain(pass, term); term++)
            if (box_voxels(&boxes[term]) > 0)
                sample_add_term(&part, planner, pass, term, boxes);
        bool is_end = i == 0 || i == sampled - 1;
        work_add(&sample->blocks, &part.blocks,
                 is_end ? 1 : (double)(count - 2) / (double)(sampled - 2));
    }
    return count;
}

static void sample_add_block(BlockSample *sample, const Planner *planner, const Pass *pass,
                             const Box *block) {
    Box boxes[MAX_TERMS];
    pass_walk(planner->graph, pass, block, REACH_ESTIMATE, boxes);
    int64_t parts = pass_is_in_parts(pass) ? sample_add_parts(sample, planner, pass, block) : 1;
    for (int term = 0; term < pass->term_count; term++) {
        if (box_voxels(&boxes[term]) == 0 || term_feeds_chain(pass, term))
            continue;
        sample_add_term(sample, planner, pass, term, boxes);
        if (pass_is_in_parts(pass))
            work_keep_totals(&sample->blocks, planner, pass, term, boxes, parts);
    }
    sample->blocks.parts += (double)parts;
    sample->blocks.blocks++;
    sample->blocks.voxels += (double)box_voxels(block);
    sample->blocks.rank_seconds += (double)parts * BLOCK_SECONDS;
}

// Whether a term's box is the same for every block, if it is the same for the first and the last.
static bool pass_is_regular_above(const Graph *graph, const Pass *pass, int term) {
    while (term < pass->term_count - 1) {
        int input;
        term = term_user(pass, term, &input);
        const Stage *stage = term_stage(graph, pass, term);
        if (input == INPUT_SOURCE && stage_kind(stage)->has_irregular_reach)
            return false;
    }
    return true;
}

// Finds the leaves whose box is the same for every block, and counts reading them once a slot.
static void sample_fixed_leaves(BlockSample *sample, const Planner *planner, const Pass *pass) {
    const Graph *graph = planner->graph;
    Box first[MAX_TERMS], last[MAX_TERMS];
    Box ends[] = {box_tile(&pass->whole, pass->block, 0),
                  box_tile(&pass->whole, pass->block, pass->block_count - 1)};
    part_walk(graph, pass, &ends[0], 0, REACH_ESTIMATE, first);
    part_walk(graph, pass, &ends[1], LAST_PART, REACH_ESTIMATE, last);
    for (int term = 0; term < pass->term_count - 1; term++) {
        sample->is_fixed[term] =
            pass->terms[term].is_leaf && graph->nodes[pass->terms[term].node].kind != NODE_TABLE &&
            box_voxels(&first[term]) > 0 && leaf_is_kept(pass, term, &first[term], &last[term]) &&
            pass_is_regular_above(graph, pass, term);
        if (!sample->is_fixed[term])
            continue;
        work_read(&sample->each_slot, planner, pass, term, first, 1);
        if (planner->resources->on_device)
            work_transfer(&sample->each_slot, &graph->nodes[pass->terms[term].node], &first[term]);
    }
    sample->each_slot.blocks = sample->each_slot.parts = 1;
}

BlockSample sample_take(const Planner *planner, const Pass *pass, int samples) {
    int64_t sampled = min_i64(samples, pass->block_count);
    BlockSample sample = {.most_strips = (int64_t)STRIP_SAMPLES * samples / sampled};
    sample_fixed_leaves(&sample, planner, pass);
    for (int i = 0; i < sampled; i++) {
        Box block = sampled == pass->block_count ? box_tile(&pass->whole, pass->block, i)
                                                 : sample_block(pass, i);
        sample_add_block(&sample, planner, pass, &block);
    }
    return sample;
}
