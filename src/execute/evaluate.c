#include "src/execute/evaluate.h"

#include "kernels/cpu/bricks.h"
#include "src/plan/terms.h"

#include <stdlib.h>

// A box is computed in halves if it would read more voxels of one input than this.
enum { MOST_INPUT_VOXELS = 1 << 20 };

// One stage as a pass of its own, whose other terms are the stage's inputs.
typedef struct {
    Pass pass;
    Term terms[MAX_INPUTS + 1];
    Box boxes[MAX_INPUTS + 1];
    View views[MAX_INPUTS + 1];
    Kernel kernel;
} LoneStage;

static void lone_stage_set(LoneStage *lone, const Graph *graph, int node) {
    const Stage *stage = &graph->nodes[node].stage;
    Term *last = &lone->terms[stage->input_count];
    *last = (Term){.node = node, .input_count = stage->input_count};
    for (int i = 0; i < stage->input_count; i++) {
        lone->terms[i] = (Term){.node = stage->input[i].node, .is_leaf = true};
        last->input[i] = i;
    }
    lone->pass = (Pass){.terms = lone->terms, .term_count = stage->input_count + 1};
}

// NOLINTBEGIN(misc-no-recursion): there is a level for each stage, and for each halving of a box.

// Computes the stage's inputs, at the boxes that it holds, and then the stage itself.
static bool lone_stage_run(LoneStage *lone, const Evaluation *evaluation, const View *into,
                           Error *error) {
    int last = lone->pass.term_count - 1;
    Arena arena = {0};
    bool ok = true;
    for (int i = 0; ok && i < last; i++) {
        int node = lone->terms[i].node;
        DType type = evaluation->graph->nodes[node].type;
        size_t voxels = (size_t)box_voxels(&lone->boxes[i]);
        void *data = arena_new(&arena, voxels + 1, (size_t)dtype_size(type), error);
        lone->views[i] = view_dense(data, type, &lone->boxes[i]);
        ok = data && (voxels == 0 || node_evaluate(evaluation, node, &lone->views[i], error));
    }
    if (ok) {
        lone->views[last] = *into;
        lone->kernel = pass_kernel(evaluation->graph, &lone->pass, last, lone->views);
        Bricks bricks = bricks_plan(&lone->kernel);
        ok = bricks_run(variant_best().loops, &lone->kernel, &bricks, 0, bricks.count, &(Losses){0},
                        error);
    }
    arena_free(&arena);
    return ok;
}

static bool lone_stage_fill(LoneStage *lone, const Evaluation *evaluation, const View *into,
                            Error *error) {
    pass_walk(evaluation->graph, &lone->pass, &into->box, REACH_EXACT, lone->boxes);
    int64_t most = 0;
    for (int i = 0; i < lone->pass.term_count - 1; i++)
        most = max_i64(most, box_voxels(&lone->boxes[i]));
    if (most <= max_i64(MOST_INPUT_VOXELS, box_voxels(&into->box)) || box_voxels(&into->box) == 1)
        return lone_stage_run(lone, evaluation, into, error);
    for (int half = 0; half < 2; half++) {
        Box box = box_half(&into->box, half);
        View part = view_part(into, &box);
        if (!lone_stage_fill(lone, evaluation, &part, error))
            return false;
    }
    return true;
}

bool node_evaluate(const Evaluation *evaluation, int node, const View *into, Error *error) {
    const Node *wanted = &evaluation->graph->nodes[node];
    if (wanted->kind == NODE_DATASET)
        return evaluation->read(evaluation->context, wanted->dataset, into, error);
    if (wanted->kind == NODE_TABLE) {
        Box whole = shape_box(&wanted->shape);
        View table = view_dense((void *)wanted->table, wanted->type, &whole);
        view_copy(into, &table, &into->box);
        return true;
    }
    if (wanted->stage.percentiles.node != NO_NODE)
        return error_refuse(error, "positions must be known before the job runs, but these depend "
                                   "on the range that a rescale step finds; give that step 'from'");
    if (wanted->stage.call)
        return error_refuse(error, "positions must be known before the job runs, but these come "
                                   "from a function of yours; store them with a job of their own");
    LoneStage *lone = memory_new(1, sizeof *lone, error);
    if (!lone)
        return false;
    lone_stage_set(lone, evaluation->graph, node);
    bool ok = lone_stage_fill(lone, evaluation, into, error);
    free(lone);
    return ok;
}

// NOLINTEND(misc-no-recursion)
