#include "src/bench/measure.h"

#include "src/execute/evaluate.h"
#include "src/plan/terms.h"
#include "src/steps/build.h"
#include "src/steps/step.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLES = 400 }; // How many voxels of each result are checked.

static Measurement measurement_begin(const Suite *suite, const char *what, int volumes) {
    return (Measurement){.name = suite_label(suite, what),
                         .type = suite->type,
                         .shape = suite->shape,
                         .bytes = volumes * extent_voxels(suite->shape.length) *
                                  dtype_size(suite->type)};
}

// Picks a random voxel. Faults are likeliest at the edges, so one index in four is among the first
// two or last two of its axis.
static Box sample_voxel(const Shape *shape, unsigned *seed) {
    Box voxel = {.count = {1, 1, 1, 1, 1, 1}};
    for (int axis = FIRST_AXIS; axis < AXES; axis++) {
        int64_t length = shape->length[axis], choice = rand_r(seed) % 16;
        voxel.start[axis] = (choice < 4 ? length - 2 + choice : rand_r(seed)) % length;
    }
    return voxel;
}

static bool check_result(Rig *rig, const Case *spec, const Buffer *buffer, Text *fault,
                         Error *error) {
    Shape shape = reference_shape(rig->suite, spec);
    Box voxels[SAMPLES];
    double values[SAMPLES];
    unsigned seed = 1;
    for (int i = 0; i < SAMPLES; i++)
        voxels[i] = sample_voxel(&shape, &seed);
    if (!rig_sample(rig, buffer, &shape, voxels, SAMPLES, values, error))
        return false;
    for (int i = 0; i < SAMPLES && !fault->text[0]; i++) {
        const int64_t *index = voxels[i].start + FIRST_AXIS;
        double expected = reference_voxel(rig->suite, spec, index);
        if (!(fabs(values[i] - expected) <= reference_tolerance(rig->suite, spec)))
            snprintf(fault->text, sizeof fault->text,
                     "voxel [%" PRId64 ", %" PRId64 ", %" PRId64 "] is %.9g, not %.9g", index[0],
                     index[1], index[2], values[i], expected);
    }
    return true;
}

static bool enqueue_copy(Rig *rig, const void *work, Error *error) {
    const Buffer *buffers = work;
    return rig->backend->copy(rig->queue, &buffers[0], &buffers[1], error);
}

// The copy leaves out the padding. Otherwise a width that needs much padding would slow down the
// baseline too, and its cases would look better than they are.
bool measure_copy(Rig *rig, Measurement *result, Error *error) {
    *result = measurement_begin(rig->suite, "copy", 2);
    Box whole = shape_box(&rig->suite->shape);
    const Buffer *from = rig_input(rig, 0, error);
    const Buffer *to = from ? rig_stage(rig, 0, &from->layout, error) : NULL;
    if (!to)
        return false;
    BufferLayout run = unpadded_layout(rig->suite->type, &whole);
    const Buffer buffers[] = {{run, to->data, run.row_bytes}, {run, from->data, run.row_bytes}};
    return rig_time(rig, enqueue_copy, buffers, &result->seconds, error);
}

typedef struct {
    Phase direction;
    View host;
    const Buffer *device;
} PcieCopy;

static bool enqueue_transfer(Rig *rig, const void *work, Error *error) {
    const PcieCopy *transfer = work;
    return transfer->direction == PHASE_UPLOAD
               ? rig->backend->upload(rig->queue, transfer->device, &transfer->host, error)
               : rig->backend->download(rig->queue, &transfer->host, transfer->device, error);
}

bool measure_transfer(Rig *rig, const char *name, Phase direction, Measurement *result,
                      Error *error) {
    DType type = rig->suite->type;
    Box piece = rig_first_piece(rig);
    *result = measurement_begin(rig->suite, name, 1);
    result->shape = shape_make(RANK, piece.count + FIRST_AXIS);
    result->bytes = box_voxels(&piece) * dtype_size(type);
    BufferLayout layout = rig_layout(rig, type, &piece);
    PcieCopy transfer = {direction, view_dense(rig->host.data, type, &piece),
                         rig_stage(rig, 0, &layout, error)};
    return transfer.device && rig_time(rig, enqueue_transfer, &transfer, &result->seconds, error);
}

// Stands in for opening a file: each dataset that a case names is one of the suite's two inputs.
static const DatasetInfo *probe_open(void *context, const DatasetName *name, Error *error) {
    (void)error;
    DatasetInfo *inputs = context;
    return &inputs[strcmp(name->dataset, inputs[0].dataset) == 0 ? 0 : 1];
}

// No case's positions depend on the voxels of a dataset, so zeros can stand in for those.
static bool probe_read(void *context, int dataset, const View *into, Error *error) {
    (void)context, (void)dataset, (void)error;
    memset(into->data, 0, (size_t)(box_voxels(&into->box) * dtype_size(into->type)));
    return true;
}

static bool probe_evaluate(void *context, const Graph *graph, int node, const View *into,
                           Error *error) {
    return node_evaluate(&(Evaluation){graph, probe_read, context}, node, into, error);
}

// A case's job at each step from its text to its kernels. It starts zeroed.
typedef struct {
    DatasetInfo inputs[INPUTS];
    Job *parsed, *job;
    Graph graph;
    Kernel kernels[RIG_STAGES];
    int kernel_count, table_count;
} LoweredCase;

static bool lower_job(const Suite *suite, const char *text, LoweredCase *lowered, Error *error) {
    for (int i = 0; i < INPUTS; i++)
        lowered->inputs[i] = (DatasetInfo){.file = "noise.h5",
                                           .dataset = i ? "/other" : "/data",
                                           .shape = suite->shape,
                                           .type = suite->type,
                                           .chunk = {1, 1, 1, 1, 1, 1}};
    const Prober prober = {
        .context = lowered->inputs, .open = probe_open, .evaluate = probe_evaluate};
    Warnings warnings = {0};
    return (lowered->parsed = job_parse("bench", text, strlen(text), NULL, 0, step_check, error)) &&
           (lowered->job = job_for_input(lowered->parsed, "noise.h5", error)) &&
           graph_build(lowered->job, &prober, &lowered->graph, &warnings, error);
}

// A job reads only the part of a dataset that its output needs, and the node then counts its
// indices from the corner of that part. The rig holds the whole input, so the node gets a view into
// it. No case has a stride or a take, which means that the part is a box.
static View input_view(const Suite *suite, const Buffer *buffer, const Node *node) {
    Box whole = shape_box(&suite->shape);
    View view = buffer_view(buffer, node->type, &whole);
    int64_t corner[AXES];
    for (int axis = 0; axis < AXES; axis++)
        corner[axis] = node->picks ? picks_index(&node->picks[axis], 0) : 0;
    view.data = view_at(&view, corner);
    view.box = shape_box(&node->shape);
    return view;
}

// Gives one term of the pass its buffer and, if it is a stage, its kernel.
static bool bind_term(Rig *rig, LoweredCase *lowered, const Pass *pass, int term, const Box *box,
                      View *views, Error *error) {
    const Graph *graph = &lowered->graph;
    const Node *node = &graph->nodes[pass->terms[term].node];
    if (node->kind == NODE_DATASET) {
        int input = (int)(graph->datasets[node->dataset] - lowered->inputs);
        const Buffer *buffer = rig_input(rig, input, error);
        if (buffer)
            views[term] = input_view(rig->suite, buffer, node);
        return buffer != NULL;
    }
    if (node->kind == NODE_TABLE && lowered->table_count < RIG_TABLES) {
        Box whole = shape_box(&node->shape);
        views[term] = view_dense((void *)node->table, node->type, &whole);
        return rig_table(rig, lowered->table_count++, &views[term], error);
    }
    if (node->kind != NODE_STAGE || lowered->kernel_count == RIG_STAGES)
        return error_fail(error, "the benchmark has no buffer for '%s'; report this", node->label);
    BufferLayout layout = rig_layout(rig, node->type, box);
    const Buffer *buffer = rig_stage(rig, lowered->kernel_count, &layout, error);
    if (!buffer)
        return false;
    views[term] = buffer_view(buffer, node->type, box);
    lowered->kernels[lowered->kernel_count++] = pass_kernel(graph, pass, term, views);
    return true;
}

// Makes the whole job a single pass over a single block. The planner is not asked to cut blocks or
// to add scratch files, since those choices serve the disks and not the kernels.
static bool bind_kernels(Rig *rig, LoweredCase *lowered, Error *error) {
    Graph *graph = &lowered->graph;
    Planner planner = {.graph = graph};
    planner.stored = arena_new(&graph->arena, (size_t)graph->node_count, sizeof(bool), error);
    if (!planner.stored)
        return false;
    Term terms[MAX_TERMS];
    Box boxes[MAX_TERMS];
    View views[MAX_TERMS];
    Pass pass = {.kind = PASS_OUTPUT, .terms = terms};
    (void)pass_expand(&planner, &pass, graph->node_count - 1); // No case has too many terms.
    pass_walk(graph, &pass, &pass.whole, REACH_EXACT, boxes);
    for (int term = 0; term < pass.term_count; term++)
        if (!bind_term(rig, lowered, &pass, term, &boxes[term], views, error))
            return false;
    return true;
}

static bool enqueue_kernels(Rig *rig, const void *work, Error *error) {
    const LoweredCase *lowered = work;
    for (int i = 0; i < lowered->kernel_count; i++)
        if (!rig->backend->launch(rig->queue, &lowered->kernels[i], error))
            return false;
    return true;
}

bool measure_case(Rig *rig, const Case *spec, Arena *arena, Measurement *result, Error *error) {
    *result = measurement_begin(rig->suite, case_name(spec).text, spec->adds ? 3 : 2);
    result->job = case_job(spec, arena, error);
    LoweredCase lowered = {0};
    bool ok = result->job && lower_job(rig->suite, result->job, &lowered, error) &&
              bind_kernels(rig, &lowered, error) &&
              rig_time(rig, enqueue_kernels, &lowered, &result->seconds, error) &&
              check_result(rig, spec, &rig->stage[lowered.kernel_count - 1], &result->fault, error);
    graph_free(&lowered.graph);
    job_free(lowered.job);
    job_free(lowered.parsed);
    if (!ok)
        error_prefix(error, "%s: ", result->name.text);
    return ok;
}
