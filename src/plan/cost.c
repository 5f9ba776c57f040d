#include "src/plan/cost.h"

#include "src/plan/tuning.h"

#include <math.h>

static const double stall_shares[] = STALL_SHARES;

// Work on chunks, which keeps no more threads busy than there are chunks in flight.
typedef struct {
    double seconds, chunks;
} Coding;

// Sums over some blocks.
typedef struct {
    double blocks, voxels;
    double rank_seconds; // That more threads do not shorten.
    double core_seconds;
    Coding decode, encode;
    double bytes_read, stored_bytes_read;
} Work;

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

static void work_read_runs(Work *work, const Node *node, const Box *box) {
    double bytes = box_bytes(box, node);
    work->core_seconds += bytes / READ_RATE + box_runs(box, &node->shape) * READ_RUN_SECONDS;
    work->bytes_read += bytes;
    work->stored_bytes_read += bytes;
}

static void work_read_chunks(Work *work, const Node *node, const DatasetInfo *dataset,
                             const Box *box) {
    Box whole = shape_box(&node->shape);
    double chunks = box_chunks(box, dataset->chunk);
    double share = chunks / box_chunks(&whole, dataset->chunk);
    double bytes = chunks * (double)extent_voxels(dataset->chunk) * dtype_size(node->type);
    work->rank_seconds += chunks * CHUNK_SECONDS;
    work->decode.seconds += bytes / (dataset->filtered ? DECODE_RATE : READ_RATE);
    work->decode.chunks += chunks;
    // Edge chunks count as their part of the volume, so that one reading of each comes to 1.
    work->bytes_read += share * node_bytes(node);
    work->stored_bytes_read += share * (double)dataset->stored_bytes;
}

static double recipe_taps(const Recipe *recipe) {
    switch (recipe->primitive) {
    case PRIMITIVE_PREFILTER: return PREFILTER_REACH;
    case PRIMITIVE_REDUCE: return (double)extent_voxels(recipe->reduce.factor);
    case PRIMITIVE_RESAMPLE: break;
    default: return 0;
    }
    double taps = 1;
    for (int row = 0; row < recipe->resample.axis_count; row++)
        taps *= recipe->resample.order + 1;
    return taps;
}

static void work_compute(Work *work, const Node *node, const Box *box, bool on_device) {
    const Recipe *recipe = &node->stage.recipe;
    double taps = (double)box_voxels(box) * (recipe_taps(recipe) + recipe->op_count);
    if (on_device)
        work->rank_seconds += box_bytes(box, node) / DEVICE_COPY_RATE + taps / DEVICE_TAP_RATE;
    else
        work->core_seconds += box_bytes(box, node) / CPU_COPY_RATE + taps / CPU_TAP_RATE;
}

static void work_write(Work *work, const Graph *graph, PassKind kind, const Node *node,
                       const Box *box) {
    double bytes = box_bytes(box, node);
    if (kind == PASS_PERCENTILES) {
        work->core_seconds += bytes / RANK_RATE;
        return;
    }
    work->rank_seconds += bytes / WRITE_RATE + (kind == PASS_SCRATCH ? bytes / SCRATCH_RATE : 0);
    if (kind == PASS_SCRATCH || !graph->storage.chunked) {
        work->rank_seconds += box_runs(box, &node->shape) * WRITE_RUN_SECONDS;
        return;
    }
    bool compresses = graph->storage.compression != COMPRESSION_NONE;
    work->encode.seconds += bytes / (compresses ? ENCODE_RATE : CPU_COPY_RATE);
    work->encode.chunks += box_chunks(box, graph->storage.chunk);
}

static void work_add_term(Work *work, const Planner *planner, const Pass *pass, int term,
                          const Box *box) {
    const Node *node = &planner->graph->nodes[pass->terms[term].node];
    const DatasetInfo *dataset = term_dataset(planner, pass, term);
    bool on_device = planner->resources->on_device && pass->term_count > 1;
    bool is_leaf = pass->terms[term].is_leaf, is_last = term == pass->term_count - 1;
    work->rank_seconds += TERM_SECONDS;
    if (on_device && (is_leaf || is_last))
        work->rank_seconds += box_bytes(box, node) / TRANSFER_RATE;
    if (!is_leaf)
        work_compute(work, node, box, on_device);
    else if (dataset && extent_voxels(dataset->chunk) > 1)
        work_read_chunks(work, node, dataset, box);
    else if (node->kind != NODE_TABLE)
        work_read_runs(work, node, box);
    if (is_last)
        work_write(work, planner->graph, pass->kind, node, box);
}

static void work_add_block(Work *work, const Planner *planner, const Pass *pass, const Box *block) {
    Box boxes[MAX_TERMS];
    pass_walk(planner->graph, pass, block, REACH_ESTIMATE, boxes);
    work->blocks++;
    work->voxels += (double)box_voxels(block);
    work->rank_seconds += BLOCK_SECONDS;
    for (int term = 0; term < pass->term_count; term++)
        if (box_voxels(&boxes[term]) > 0)
            work_add_term(work, planner, pass, term, &boxes[term]);
}

// Irrational strides spread any number of samples evenly along each axis and over all together.
static Box sample_block(const Pass *pass, const int64_t across[AXES], int sample) {
    static const double strides[AXES] = {0.3166247904, 0.6457513111, 0.2360679775,
                                         0.7320508076, 0.4142135624, 0.6180339887};
    Box block;
    for (int axis = 0; axis < AXES; axis++) {
        double turns = 0.5 + sample * strides[axis];
        int64_t place = (int64_t)((turns - (int)turns) * (double)across[axis]);
        block.start[axis] = place * pass->block[axis];
        block.count[axis] = min_i64(pass->block[axis], pass->whole.count[axis] - block.start[axis]);
    }
    return block;
}

static Work work_sample(const Planner *planner, const Pass *pass, int samples) {
    int64_t across[AXES];
    for (int axis = 0; axis < AXES; axis++)
        across[axis] = divide_up(pass->whole.count[axis], pass->block[axis]);
    Work work = {0};
    for (int sample = 0; sample < samples && sample < pass->block_count; sample++) {
        Box block = pass->block_count <= samples ? box_tile(&pass->whole, pass->block, sample)
                                                 : sample_block(pass, across, sample);
        work_add_block(&work, planner, pass, &block);
    }
    return work;
}

// About half of the slots are in one phase at a time.
static double coding_seconds(const Coding *coding, double blocks, int slots, double most_threads) {
    double in_flight = coding->chunks / blocks * (slots + 1) / 2;
    return coding->seconds / fmax(1, fmin(most_threads, in_flight));
}

static double work_seconds(const Work *work, const Planner *planner, const Footprint *footprint,
                           int slots) {
    const Resources *resources = planner->resources;
    double staged =
        footprint_staging(footprint, resources, slots) / fmax(1, footprint->chunk_staging);
    double coders = fmin(resources->threads, staged);
    return work->rank_seconds + work->core_seconds / resources->threads +
           coding_seconds(&work->decode, work->blocks, slots, coders) +
           coding_seconds(&work->encode, work->blocks, slots, coders);
}

static double busiest_rank_voxels(const Pass *pass, int ranks) {
    double whole = (double)box_voxels(&pass->whole), block = (double)extent_voxels(pass->block);
    double by_count = (double)divide_up(pass->block_count, ranks) * block;
    return fmin(whole, fmin(by_count, whole / ranks + block));
}

static double pass_seconds(const Planner *planner, const Pass *pass, const Footprint *footprint,
                           const Work *work, int slots) {
    int ranks = planner->resources->ranks;
    double scale = pass->sweeps * busiest_rank_voxels(pass, ranks) / work->voxels;
    double oversize = fmax(0, log2(footprint->largest_buffer / LARGE_BLOCK_BYTES));
    double waste = stall_shares[slots - 1] + LARGE_BLOCK_SHARE * oversize +
                   FILL_BLOCKS / (double)divide_up(pass->block_count, ranks);
    return scale * work_seconds(work, planner, footprint, slots) * (1 + waste) +
           scale * work->bytes_read * planner->read_toll +
           slots * footprint->slot_host / ALLOCATE_RATE +
           (pass->kind == PASS_SCRATCH ? SCRATCH_PASS_SECONDS : 0);
}

Cost pass_cost(const Planner *planner, const Pass *pass, const Footprint *footprint, int samples) {
    Work work = work_sample(planner, pass, samples);
    double scale = pass->sweeps * (double)box_voxels(&pass->whole) / work.voxels;
    int64_t rank_blocks = divide_up(pass->block_count, planner->resources->ranks);
    int fitting = footprint_slots(footprint, planner->resources,
                                  (int)min_i64(COUNT_OF(stall_shares), rank_blocks));
    Cost cost = {pass_seconds(planner, pass, footprint, &work, 1), fitting > 0,
                 scale * work.bytes_read, scale * work.stored_bytes_read};
    for (int slots = 2; slots <= fitting; slots++) {
        double seconds = pass_seconds(planner, pass, footprint, &work, slots);
        if (seconds < cost.seconds) {
            cost.seconds = seconds;
            cost.slots = slots;
        }
    }
    return cost;
}

double node_storing_seconds(const Planner *planner, const Node *node) {
    return SCRATCH_PASS_SECONDS +
           node_bytes(node) / planner->resources->ranks * (1 / WRITE_RATE + 1 / SCRATCH_RATE);
}
