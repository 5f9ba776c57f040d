#include "src/plan/cost.h"

#include "src/plan/sample.h"
#include "src/plan/tuning.h"

#include <math.h>

static const double stall_shares[] = STALL_SHARES;

// Decoding or encoding keeps no more threads busy than there are chunks in flight, and about half
// of the slots are in one phase at a time.
static double coding_seconds(const CodecWork *coding, double parts, int slots,
                             double most_threads) {
    double in_flight = coding->chunks / parts * (slots + 1) / 2;
    return coding->seconds / fmax(1, fmin(most_threads, in_flight));
}

static double work_seconds(const Workload *work, const Planner *planner, const PassMemory *memory,
                           int slots) {
    const Resources *resources = planner->resources;
    double staged = pass_memory_staging(memory, resources, slots) / fmax(1, memory->chunk_staging);
    double coders = fmin(resources->threads, staged);
    return work->rank_seconds + work->core_seconds / resources->threads +
           coding_seconds(&work->decode, work->parts, slots, coders) +
           coding_seconds(&work->encode, work->parts, slots, coders);
}

static double busiest_rank_voxels(const Pass *pass, int ranks) {
    double whole = (double)box_voxels(&pass->whole), block = (double)extent_voxels(pass->block);
    double by_count = (double)divide_up(pass->block_count, ranks) * block;
    return fmin(whole, fmin(by_count, whole / ranks + block));
}

static double all_parts(const Pass *pass) {
    return (double)pass->block_count * (double)pass->part_count;
}

// How many times a block's largest buffer has doubled past the size that suits the pass.
static double block_oversize(const Pass *pass, const PassMemory *memory, int ranks) {
    double rank_bytes = memory->largest_buffer * all_parts(pass) / ranks;
    double limit =
        fmin(LARGE_BLOCK_MOST_BYTES, fmax(LARGE_BLOCK_BYTES, rank_bytes / LARGE_BLOCKS_A_RANK));
    return fmax(0, log2(memory->largest_buffer / limit));
}

static double squared_doublings(double ratio) {
    return ratio > 1 ? pow(log2(ratio), 2) : 0;
}

// By how many doublings the work that a stop waits for, or loses, exceeds what tuning.h accepts.
static double work_at_risk(const Pass *pass, double block_seconds, int slots) {
    double in_flight = slots * block_seconds / (double)pass->part_count;
    double unfinished = pass_is_in_parts(pass) ? block_seconds : 0;
    return log2(fmax(1, in_flight / AT_RISK_SECONDS)) +
           squared_doublings(unfinished / AT_RISK_IN_PARTS_SECONDS);
}

// The factor by which reductions shrink a node, among the stages that follow on from it. Other
// nodes may lie between those, such as operands, or the dataset that the node is a subset of.
static double coming_reduction(const Graph *graph, int node) {
    double factor = 1;
    int source = node;
    for (int i = node + 1; i < graph->node_count && i <= node + UNREDUCED_NODES; i++) {
        const Node *next = &graph->nodes[i];
        if (next->kind != NODE_STAGE || next->stage.input[INPUT_SOURCE].node != source)
            continue;
        source = i;
        if (node_is_reduction(next))
            factor *= shape_voxels(&next->stage.source_shape) / shape_voxels(&next->shape);
    }
    return factor;
}

// The share that a pass is charged if it stores more data that is yet to be reduced than tuning.h
// accepts.
static double unreduced_share(const Planner *planner, const Pass *pass) {
    if (pass->kind != PASS_SCRATCH)
        return 0;
    const Graph *graph = planner->graph;
    double results = coming_reduction(graph, pass_root(pass)) / planner->resources->ranks;
    const Node *root = &graph->nodes[pass_root(pass)];
    double share = node_is_reduction(root) ? UNREDUCED_TOTALS_SHARE : UNREDUCED_FRAMES_SHARE;
    return share * squared_doublings(fmin(results, node_bytes(root) / UNREDUCED_BYTES));
}

static Cost sample_cost(const BlockSample *sample, const Planner *planner, const Pass *pass,
                        const PassMemory *memory, int slots) {
    const Workload *blocks = &sample->blocks, *once = &sample->each_slot;
    int ranks = planner->resources->ranks;
    double rank_scale = busiest_rank_voxels(pass, ranks) / blocks->voxels;
    double seconds = work_seconds(blocks, planner, memory, slots);
    double waste =
        stall_shares[slots - 1] + LARGE_BLOCK_SHARE * block_oversize(pass, memory, ranks) +
        unreduced_share(planner, pass) + FILL_BLOCKS / (double)pass_rank_parts(pass, ranks);
    double busy = rank_scale * seconds + slots * work_seconds(once, planner, memory, slots);
    double rank_bytes = rank_scale * blocks->bytes_read + slots * once->bytes_read;
    double sweep = busy * (1 + waste) + rank_bytes * planner->read_penalty;
    sweep *= 1 + AT_RISK_SHARE * work_at_risk(pass, seconds / blocks->blocks, slots);
    if (pass->defies_choice)
        sweep *= DEFIANCE_FACTOR;

    double scale = (double)box_voxels(&pass->whole) / blocks->voxels;
    double all_slots = fmin(all_parts(pass), (double)slots * ranks);
    double buffer_bytes = memory->shared_host + slots * memory->slot_host;
    return (Cost){.seconds = pass->sweeps * sweep + buffer_bytes / ALLOCATE_RATE +
                             (pass->kind == PASS_SCRATCH ? SCRATCH_PASS_SECONDS : 0),
                  .slots = slots,
                  .bytes_read =
                      pass->sweeps * (scale * blocks->bytes_read + all_slots * once->bytes_read),
                  .stored_bytes_read = pass->sweeps * (scale * blocks->stored_bytes_read +
                                                       all_slots * once->stored_bytes_read)};
}

Cost pass_cost(const Planner *planner, const Pass *pass, const PassMemory *memory, int samples) {
    BlockSample sample = sample_take(planner, pass, samples);
    int64_t rank_parts = pass_rank_parts(pass, planner->resources->ranks);
    int fitting = pass_memory_slots(memory, planner->resources,
                                    (int)min_i64(COUNT_OF(stall_shares), rank_parts));
    Cost best = sample_cost(&sample, planner, pass, memory, 1);
    best.slots = fitting > 0;
    for (int slots = 2; slots <= fitting; slots++) {
        Cost cost = sample_cost(&sample, planner, pass, memory, slots);
        if (cost.seconds < best.seconds)
            best = cost;
    }
    return best;
}

Cost pass_final_cost(const Planner *planner, const Pass *pass, const PassMemory *memory,
                     int samples) {
    BlockSample sample = sample_take(planner, pass, samples);
    return sample_cost(&sample, planner, pass, memory, pass->slots);
}

// About how many strips one block has of a term, or none if it is not read in strips.
static int64_t term_strip_count(const Term *term) {
    int64_t count = term->strip[0] > 0;
    for (int axis = 0; count > 0 && axis < AXES; axis++)
        count *= divide_up(term->extent[axis], term->strip[axis]);
    return count;
}

int64_t pass_cost_visits(const Pass *pass, int samples) {
    // Every price also walks the first and last blocks, and tries each number of slots.
    enum { END_BLOCKS = 2, SLOT_VISITS = 8 };
    int64_t blocks = min_i64(samples, pass->block_count), most = (int64_t)STRIP_SAMPLES * samples;
    blocks += pass->decoding_bytes > 0 ? DECODING_SAMPLES : 0; // To find the room for its chunks.
    int64_t parts = pass_is_in_parts(pass) ? min_i64(pass->part_count, PART_SAMPLES) : 0;
    int64_t visits = SLOT_VISITS + (END_BLOCKS + blocks * (1 + parts)) * pass->term_count;
    for (int i = 0; i < pass->term_count; i++)
        visits += max_i64(1, parts) *
                  min_i64(most, blocks * min_i64(most, term_strip_count(&pass->terms[i])));
    return visits;
}

int pass_affordable_samples(const Pass *pass, int64_t visits, int most) {
    int samples = most;
    while (samples / 2 >= LEAST_SAMPLES && pass_cost_visits(pass, samples) > visits)
        samples /= 2;
    return samples;
}

double node_storing_seconds(const Planner *planner, const Node *node) {
    return SCRATCH_PASS_SECONDS +
           node_bytes(node) / planner->resources->ranks * (1 / WRITE_RATE + 1 / SCRATCH_RATE);
}
