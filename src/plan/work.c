#include "src/plan/work.h"

#include "src/plan/parts.h"
#include "src/plan/strips.h"
#include "src/plan/tuning.h"

#include <math.h>

// How many runs of adjacent voxels a box is in a C-ordered array.
static double box_runs(const Box *box, const Shape *shape) {
    int axis = LAST_AXIS;
    while (axis > 0 && box->count[axis] == shape->length[axis])
        axis--;
    double runs = 1;
    while (axis-- > 0)
        runs *= (double)box->count[axis];
    return runs;
}

static double box_chunks(const Box *box, const int64_t chunk[AXES]) {
    int64_t chunks = 1;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t first = box->start[axis], last = first + box->count[axis] - 1;
        chunks *=
            chunk[axis] == 1 ? box->count[axis] : last / chunk[axis] - first / chunk[axis] + 1;
    }
    return (double)chunks;
}

static double box_bytes(const Box *box, const Node *node) {
    return (double)box_voxels(box) * dtype_size(node->type);
}

// Where a leaf's voxels come from.
typedef struct {
    const Node *node;
    const DatasetInfo *dataset; // NULL for a scratch file.
    int64_t chunk[AXES];        // From term_chunk().
} Origin;

// How many calls the reader gets for a box, at most.
static double origin_calls(const Origin *origin, const Box *box) {
    return origin->dataset && origin->node->picks ? picks_most_runs(origin->node->picks, box) : 1;
}

static void work_read_runs(Work *work, const Origin *origin, const Box *box, double times) {
    const Shape *stored = origin->dataset ? &origin->dataset->shape : &origin->node->shape;
    double bytes = times * box_bytes(box, origin->node);
    double runs = fmax(box_runs(box, stored), origin_calls(origin, box));
    work->core_seconds += bytes / READ_RATE + times * runs * READ_RUN_SECONDS;
    work->bytes_read += bytes;
    work->stored_bytes_read += bytes;
}

static void work_read_chunks(Work *work, const Origin *origin, const Box *box, double times) {
    const DatasetInfo *dataset = origin->dataset;
    Box whole = shape_box(&dataset->shape);
    double chunks = times * box_chunks(box, origin->chunk);
    double share = chunks / box_chunks(&whole, dataset->chunk);
    double bytes = chunks * (double)extent_voxels(dataset->chunk) * dtype_size(dataset->type);
    work->rank_seconds += chunks * CHUNK_SECONDS;
    work->decode.seconds += bytes / (dataset->filtered ? DECODE_RATE : READ_RATE);
    work->decode.chunks += chunks;
    // Edge chunks count as their part of the volume, so that one reading of each comes to 1.
    work->bytes_read += share * box_bytes(&whole, origin->node);
    work->stored_bytes_read += share * (double)dataset->stored_bytes;
}

// Irrational strides spread any number of samples evenly along each axis and over all together.
static int64_t sample_place(int64_t sample, int axis, int64_t places) {
    static const double strides[AXES] = {0.3166247904, 0.6457513111, 0.2360679775,
                                         0.7320508076, 0.4142135624, 0.6180339887};
    double turns = 0.5 + (double)sample * strides[axis];
    return (int64_t)((turns - floor(turns)) * (double)places);
}

static void work_read(Work *work, const Planner *planner, const Pass *pass, int term,
                      const Box *boxes, int64_t most_strips) {
    Origin origin = {.node = &planner->graph->nodes[pass->terms[term].node],
                     .dataset = term_dataset(planner, pass, term)};
    term_chunk(planner, pass, term, origin.chunk);
    Strips strips = strips_of(planner->graph, pass, boxes, term);
    int64_t visits = min_i64(strips.count, most_strips), earlier = (int64_t)work->blocks * visits;
    double times = (double)strips.count / (double)visits;
    for (int64_t i = 0; i < visits; i++) {
        Box box = strips_box(
            &strips, visits == strips.count ? i : sample_place(earlier + i, 0, strips.count));
        if (box_voxels(&box) == 0)
            continue;
        work->rank_seconds += times * origin_calls(&origin, &box) * STRIP_SECONDS;
        if (origin.dataset && extent_voxels(origin.dataset->chunk) > 1)
            work_read_chunks(work, &origin, &box, times);
        else
            work_read_runs(work, &origin, &box, times);
    }
}

static void work_compute(Work *work, const Node *node, const Box *box, bool on_device) {
    const Stage *stage = &node->stage;
    double taps = (double)box_voxels(box) * (stage_taps(stage) + stage->recipe.op_count);
    if (on_device)
        work->rank_seconds += box_bytes(box, node) / DEVICE_COPY_RATE + taps / DEVICE_TAP_RATE;
    else
        work->core_seconds += box_bytes(box, node) / CPU_COPY_RATE + taps / CPU_TAP_RATE;
}

// A high level is tens of times slower, and a stop waits for the blocks in flight.
static double encode_rate(const Storage *storage) {
    double doublings =
        storage->compression == COMPRESSION_GZIP ? GZIP_DOUBLINGS_A_LEVEL : ZSTD_DOUBLINGS_A_LEVEL;
    return ENCODE_RATE / exp2(doublings * fmax(0, storage->level - 1));
}

static void work_write(Work *work, const Graph *graph, PassKind kind, const Node *node,
                       const Box *box) {
    double bytes = box_bytes(box, node);
    if (kind == PASS_PERCENTILES) {
        work->core_seconds += bytes / RANK_RATE;
        return;
    }
    work->rank_seconds += bytes / WRITE_RATE + (kind == PASS_SCRATCH ? bytes / SCRATCH_RATE : 0);
    if (kind == PASS_SCRATCH && node->is_thinly_used)
        work->core_seconds += THIN_COPY_DECODES * bytes / DECODE_RATE;
    if (kind == PASS_SCRATCH || !graph->storage.chunked) {
        work->rank_seconds += box_runs(box, &node->shape) * WRITE_RUN_SECONDS;
        return;
    }
    bool compresses = graph->storage.compression != COMPRESSION_NONE;
    work->encode.seconds += bytes / (compresses ? encode_rate(&graph->storage) : CPU_COPY_RATE);
    work->encode.chunks += box_chunks(box, graph->storage.chunk);
}

static void sample_add_term(Sample *sample, const Planner *planner, const Pass *pass, int term,
                            const Box *boxes) {
    const Node *node = &planner->graph->nodes[pass->terms[term].node];
    const Box *box = &boxes[term];
    Work *work = &sample->blocks;
    bool on_device = planner->resources->on_device && pass->term_count > 1;
    bool is_leaf = pass->terms[term].is_leaf, is_last = term == pass->term_count - 1;
    work->rank_seconds += TERM_SECONDS;
    if (on_device && (is_leaf || is_last) && !sample->is_fixed[term])
        work->rank_seconds += box_bytes(box, node) / TRANSFER_RATE;
    if (!is_leaf)
        work_compute(work, node, box, on_device);
    else if (node->kind != NODE_TABLE && !sample->is_fixed[term])
        work_read(work, planner, pass, term, boxes, sample->most_strips);
    if (is_last)
        work_write(work, planner->graph, pass->kind, node, box);
}

// For the work of reading and computing, which encodes nothing.
static void work_add(Work *work, const Work *more, double times) {
    work->rank_seconds += times * more->rank_seconds;
    work->core_seconds += times * more->core_seconds;
    work->decode.seconds += times * more->decode.seconds;
    work->decode.chunks += times * more->decode.chunks;
    work->bytes_read += times * more->bytes_read;
    work->stored_bytes_read += times * more->stored_bytes_read;
}

// A stage goes over its running totals once for each part that gives it anything, and once more
// for each group. The boxes are those of the whole block.
static void work_keep_totals(Work *work, const Planner *planner, const Pass *pass, int term,
                             const Box *boxes, int64_t parts) {
    const Term *stage = &pass->terms[term];
    double totals = (double)extent_voxels(stage->totals);
    if (totals == 0)
        return;
    double voxels =
        fmin((double)parts * totals, (double)box_voxels(&boxes[term_source(pass, term)]));
    double bytes = (voxels + (double)box_voxels(&boxes[term])) * dtype_size(DTYPE_F64);
    if (planner->resources->on_device)
        work->rank_seconds += bytes / DEVICE_COPY_RATE;
    else
        work->core_seconds += bytes / CPU_COPY_RATE;
}

// Adds what feeds the chain of a block in parts, and returns the number of parts. The first and the
// last may be short, so each stands for itself alone.
static int64_t sample_add_parts(Sample *sample, const Planner *planner, const Pass *pass,
                                const Box *block) {
    Box boxes[MAX_TERMS];
    int64_t count = part_walk(planner->graph, pass, block, 0, REACH_ESTIMATE, boxes).count;
    int64_t visits = min_i64(count, PART_SAMPLES);
    for (int64_t i = 0; i < visits; i++) {
        if (i > 0)
            part_walk(planner->graph, pass, block, i * (count - 1) / (visits - 1), REACH_ESTIMATE,
                      boxes);
        Sample part = *sample;
        part.blocks = (Work){.blocks = sample->blocks.blocks};
        for (int term = 0; term_feeds_chain(pass, term); term++)
            if (box_voxels(&boxes[term]) > 0)
                sample_add_term(&part, planner, pass, term, boxes);
        bool is_end = i == 0 || i == visits - 1;
        work_add(&sample->blocks, &part.blocks,
                 is_end ? 1 : (double)(count - 2) / (double)(visits - 2));
    }
    return count;
}

static void sample_add_block(Sample *sample, const Planner *planner, const Pass *pass,
                             const Box *block) {
    Box boxes[MAX_TERMS];
    pass_walk(planner->graph, pass, block, REACH_ESTIMATE, boxes);
    int64_t parts = pass_is_in_parts(pass) ? sample_add_parts(sample, planner, pass, block) : 1;
    for (int term = 0; term < pass->term_count; term++) {
        if (box_voxels(&boxes[term]) == 0 || term_feeds_chain(pass, term))
            continue;
        sample_add_term(sample, planner, pass, term, boxes);
        work_keep_totals(&sample->blocks, planner, pass, term, boxes, parts);
    }
    sample->blocks.parts += (double)parts;
    sample->blocks.blocks++;
    sample->blocks.voxels += (double)box_voxels(block);
    sample->blocks.rank_seconds += (double)parts * BLOCK_SECONDS;
}

// Only behind stages that keep to a grid does a box that is the same at both ends never move.
static bool pass_is_regular_above(const Graph *graph, const Pass *pass, int term) {
    while (term < pass->term_count - 1) {
        int input;
        term = term_user(pass, term, &input);
        const Stage *stage = term_stage(graph, pass, term);
        if (input < stage_primitive_inputs(stage) && stage_kind(stage)->has_irregular_reach)
            return false;
    }
    return true;
}

static void sample_fixed_leaves(Sample *sample, const Planner *planner, const Pass *pass) {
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
            sample->each_slot.rank_seconds +=
                box_bytes(&first[term], &graph->nodes[pass->terms[term].node]) / TRANSFER_RATE;
    }
    sample->each_slot.blocks = sample->each_slot.parts = 1;
}

static Box scattered_block(const Pass *pass, int number) {
    Box block;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = pass->whole.count[axis], side = pass->block[axis];
        block.start[axis] = sample_place(number, axis, divide_up(length, side)) * side;
        block.count[axis] = min_i64(side, length - block.start[axis]);
    }
    return block;
}

Sample sample_take(const Planner *planner, const Pass *pass, int samples) {
    int64_t visits = min_i64(samples, pass->block_count);
    Sample sample = {.most_strips = (int64_t)STRIP_SAMPLES * samples / visits};
    sample_fixed_leaves(&sample, planner, pass);
    for (int i = 0; i < visits; i++) {
        Box block = visits == pass->block_count ? box_tile(&pass->whole, pass->block, i)
                                                : scattered_block(pass, i);
        sample_add_block(&sample, planner, pass, &block);
    }
    return sample;
}
