#include "src/plan/workload.h"

#include "core/mosaic.h"
#include "src/plan/encoding.h"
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
    double device_rate;         // Zero unless the device decodes it.
} LeafStorage;

// How many calls the reader gets for a box, at most.
static double leaf_read_calls(const LeafStorage *leaf, const Box *box) {
    return leaf->dataset && leaf->node->picks ? picks_most_runs(leaf->node->picks, box) : 1;
}

static void work_read_runs(Workload *work, const LeafStorage *leaf, const Box *box, double times) {
    const Shape *stored = leaf->dataset ? &leaf->dataset->shape : &leaf->node->shape;
    double bytes = times * box_bytes(box, leaf->node);
    double runs = fmax(box_runs(box, stored), leaf_read_calls(leaf, box));
    work->core_seconds += bytes / READ_RATE + times * runs * READ_RUN_SECONDS;
    work->bytes_read += bytes;
    work->stored_bytes_read += bytes;
}

static void work_read_chunks(Workload *work, const LeafStorage *leaf, const Box *box,
                             double times) {
    const DatasetInfo *dataset = leaf->dataset;
    Box whole = shape_box(&dataset->shape);
    double chunks = times * box_chunks(box, leaf->chunk);
    double share = chunks / box_chunks(&whole, dataset->chunk);
    double bytes = chunks * (double)extent_voxels(dataset->chunk) * dtype_size(dataset->type);
    work->rank_seconds += chunks * CHUNK_SECONDS;
    if (leaf->device_rate > 0) {
        work->rank_seconds += bytes / leaf->device_rate;
        work->core_seconds += share * (double)dataset->stored_bytes / READ_RATE;
    } else {
        work->decode.seconds += bytes / (dataset->filtered ? DECODE_RATE : READ_RATE);
        work->decode.chunks += chunks;
    }
    // Edge chunks count as their part of the volume, so that one reading of each comes to 1.
    work->bytes_read += share * box_bytes(&whole, leaf->node);
    work->stored_bytes_read += share * (double)dataset->stored_bytes;
}

// How much of a mosaic's axis a box reads on average, if each cut there wastes this much.
static double share_with_waste(int64_t count, int64_t length, double waste) {
    double share = (double)count / (double)length;
    return share + (1 - share) * waste / (double)length;
}

// A box is priced as if the tiles were spread evenly, so the time to plan does not grow with their
// number. Along the axes on which they are placed, their chunks line up with no block.
static void work_read_mosaic(Workload *work, const LeafStorage *leaf, const Box *box,
                             double times) {
    const DatasetInfo *dataset = leaf->dataset;
    const Mosaic *mosaic = dataset->mosaic;
    Box chunks = box_round_out(box, leaf->chunk);
    double share = times, parts = times * (double)mosaic->count;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = dataset->shape.length[axis], count = box->count[axis];
        double waste = (double)(leaf->chunk[axis] - 1 + mosaic->is_fractional[axis]);
        int64_t whole_chunks = chunks.count[axis] / leaf->chunk[axis] * dataset->chunk[axis];
        share *= mosaic->is_placed[axis] ? share_with_waste(count, length, waste)
                                         : fmin(1, (double)whole_chunks / (double)length);
        parts *= share_with_waste(count, length, mosaic->mean_length[axis]);
    }
    double voxels = share * mosaic->voxels, bytes = voxels * dtype_size(mosaic->type);
    work->core_seconds += bytes / READ_RATE + times * box_bytes(box, leaf->node) / CPU_COPY_RATE;
    work->rank_seconds += parts * (mosaic->is_decoded ? DECODED_TILE_SECONDS : TILE_SECONDS);
    if (mosaic->is_decoded) {
        double count = voxels / (double)extent_voxels(dataset->chunk);
        work->rank_seconds += count * CHUNK_SECONDS;
        work->decode.seconds += dataset->filtered ? bytes / DECODE_RATE : 0;
        work->decode.chunks += count;
    } else if (box->count[LAST_AXIS] < dataset->shape.length[LAST_AXIS]) {
        work->core_seconds += voxels / (double)box->count[LAST_AXIS] * READ_RUN_SECONDS;
    }
    work->bytes_read += bytes;
    work->stored_bytes_read += share * (double)dataset->stored_bytes;
}

static void work_read_box(Workload *work, const LeafStorage *leaf, const Box *box, double times) {
    work->rank_seconds += times * leaf_read_calls(leaf, box) * STRIP_SECONDS;
    if (leaf->dataset && leaf->dataset->mosaic)
        work_read_mosaic(work, leaf, box, times);
    else if (leaf->dataset && extent_voxels(leaf->dataset->chunk) > 1)
        work_read_chunks(work, leaf, box, times);
    else
        work_read_runs(work, leaf, box, times);
}

// The strides are irrational, so that any number of samples lies evenly along each axis, and over
// all axes together.
int64_t sample_place(int64_t sample, int axis, int64_t places) {
    static const double strides[AXES] = {0.3166247904, 0.6457513111, 0.2360679775,
                                         0.7320508076, 0.4142135624, 0.6180339887};
    double turns = 0.5 + (double)sample * strides[axis];
    return (int64_t)((turns - floor(turns)) * (double)places);
}

Box sample_block(const Pass *pass, int sample) {
    Box block;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = pass->whole.count[axis], side = pass->block[axis];
        block.start[axis] = sample_place(sample, axis, divide_up(length, side)) * side;
        block.count[axis] = min_i64(side, length - block.start[axis]);
    }
    return block;
}

void work_read(Workload *work, const Planner *planner, const Pass *pass, int term, const Box *boxes,
               int64_t most_strips) {
    LeafStorage leaf = {.node = &planner->graph->nodes[pass->terms[term].node],
                        .dataset = term_dataset(planner, pass, term),
                        .device_rate = pass->terms[term].decoding.rate};
    term_chunk(planner, pass, term, leaf.chunk);
    if (leaf_is_read_whole(&pass->terms[term])) {
        work_read_box(work, &leaf, &boxes[term], 1);
        return;
    }
    Strips strips = strips_of(planner->graph, pass, boxes, term);
    int64_t sampled = min_i64(strips.count, most_strips), earlier = (int64_t)work->blocks * sampled;
    double times = (double)strips.count / (double)sampled;
    for (int64_t i = 0; i < sampled; i++) {
        Box box = strips_box(
            &strips, sampled == strips.count ? i : sample_place(earlier + i, 0, strips.count));
        if (box_voxels(&box) > 0)
            work_read_box(work, &leaf, &box, times);
    }
}

void work_compute(Workload *work, const Node *node, const Box *box, bool on_device) {
    const Stage *stage = &node->stage;
    double taps = (double)box_voxels(box) * (stage_taps(stage) + stage->recipe.op_count);
    if (on_device)
        work->rank_seconds += box_bytes(box, node) / DEVICE_COPY_RATE + taps / DEVICE_TAP_RATE;
    else
        work->core_seconds += box_bytes(box, node) / CPU_COPY_RATE + taps / CPU_TAP_RATE;
}

static void work_encode(Workload *work, const Planner *planner, const Pass *pass, const Box *box) {
    const Storage *storage = &planner->graph->storage;
    double bytes = box_bytes(box, graph_output(planner->graph));
    double on_cores = bytes * core_encoding_seconds(storage);
    if (pass_encodes_on_device(pass)) {
        work->rank_seconds += DEVICE_BATCH_SECONDS + bytes / DEVICE_ENCODE_RATE;
        work->core_seconds += checked_share(planner) * on_cores;
    } else {
        work->encode.seconds += on_cores;
        work->encode.chunks += box_chunks(box, storage->chunk);
    }
}

static void work_write_by_product(Workload *work, const Graph *graph, const Box *block) {
    const Node *node = graph_output(graph->next);
    Box box = by_product_box(graph, *block);
    work->rank_seconds += box_bytes(&box, node) * (1 / WRITE_RATE + 1 / SCRATCH_RATE) +
                          box_runs(&box, &node->shape) * WRITE_RUN_SECONDS;
}

void work_write(Workload *work, const Planner *planner, const Pass *pass, const Box *box) {
    const Node *node = &planner->graph->nodes[pass_root(pass)];
    PassKind kind = pass->kind;
    double bytes = box_bytes(box, node);
    if (kind == PASS_PERCENTILES) {
        work->core_seconds += bytes / PERCENTILE_RATE;
        return;
    }
    work->rank_seconds += bytes / WRITE_RATE + (kind == PASS_SCRATCH ? bytes / SCRATCH_RATE : 0);
    if (pass_has_by_product(pass))
        work_write_by_product(work, planner->graph, box);
    if (kind == PASS_SCRATCH && node->is_thinly_used) {
        work->core_seconds += THIN_COPY_DECODES * bytes / DECODE_RATE;
        work->rank_seconds += THIN_COPY_DECODES * bytes * planner->read_penalty;
    }
    if (kind == PASS_SCRATCH || !planner->graph->storage.chunked)
        work->rank_seconds += box_runs(box, &node->shape) * WRITE_RUN_SECONDS;
    else
        work_encode(work, planner, pass, box);
}

void work_transfer(Workload *work, const Node *node, const Box *box) {
    work->rank_seconds += box_bytes(box, node) / TRANSFER_RATE;
}

void work_add(Workload *work, const Workload *more, double times) {
    work->rank_seconds += times * more->rank_seconds;
    work->core_seconds += times * more->core_seconds;
    work->decode.seconds += times * more->decode.seconds;
    work->decode.chunks += times * more->decode.chunks;
    work->bytes_read += times * more->bytes_read;
    work->stored_bytes_read += times * more->stored_bytes_read;
}

// A stage goes over its running totals once for each part that gives it anything, and once more
// for each group.
void work_keep_totals(Workload *work, const Planner *planner, const Pass *pass, int term,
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
