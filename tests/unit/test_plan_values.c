// Runs the plans of random graphs through the plain kernel, in buffers that hold only what was
// planned, and compares them with each node computed whole. The graphs are first cut down as a
// job's is, which must leave their outputs as they were.
#include "kernels/voxel.h"
#include "src/plan/part_kernels.h"
#include "src/plan/slab.h"
#include "src/plan/strips.h"
#include "src/steps/narrow.h"
#include "tests/unit/plan_graphs.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { GRAPHS = 1500, POISON = 0xfe };

static const int64_t ONE_VOXEL[AXES] = {1, 1, 1, 1, 1, 1};

typedef struct {
    Draft draft;
    View wholes[DRAFT_NODES];
    bool is_stored[DRAFT_NODES], is_ranked[DRAFT_NODES];
    bool is_trimmed;    // Strips left out part of a box.
    bool skips_indices; // The part of a dataset is more than a box of it.
    bool is_in_parts;
    Dice dice;
} Trial;

static View view_new(DType type, const Box *box) {
    size_t bytes = (size_t)(box_voxels(box) * dtype_size(type));
    void *data = malloc(bytes ? bytes : 1);
    assert_non_null(data);
    return view_dense(memset(data, POISON, bytes), type, box);
}

static View link_view(const Trial *trial, const Link *link, const Box *outer) {
    return map_view(&link->map, &trial->wholes[link->node], outer);
}

// The kernel's target and operands are one voxel, so that no view need be turned inward.
static void compute_voxel(const Trial *trial, const Stage *stage, const View *whole, Box voxel) {
    Box at = map_box(&stage->placement, &voxel), source = shape_box(&stage->source_shape);
    if (stage->recipe.primitive == PRIMITIVE_COPY)
        source = stage->source_box;
    Kernel kernel = {
        .recipe = stage->recipe,
        .target = {.data = view_at(whole, voxel.start), .type = whole->type, .box = at},
        .source = link_view(trial, &stage->input[INPUT_SOURCE], &source)};
    int first_operand = stage_primitive_inputs(stage);
    if (first_operand > INPUT_INDICES)
        kernel.indices = link_view(trial, &stage->input[INPUT_INDICES], &at);
    for (int i = 0; i < stage->recipe.operand_count; i++) {
        kernel.operand[i] = link_view(trial, &stage->input[first_operand + i], &voxel);
        kernel.operand[i].box = at;
    }
    voxel_run(&kernel, at.start, &(LossCounts){0});
}

static void compute_whole(Trial *trial, int number) {
    const Node *node = &trial->draft.nodes[number];
    Box box = shape_box(&node->shape);
    View *whole = &trial->wholes[number];
    *whole = view_new(node->type, &box);
    for (int64_t i = 0; i < box_voxels(&box); i++)
        if (node->kind == NODE_STAGE)
            compute_voxel(trial, &node->stage, whole, box_tile(&box, ONE_VOXEL, i));
        else if (node->kind == NODE_TABLE)
            ((int64_t *)whole->data)[i] = ((const int64_t *)node->table)[i];
        else
            ((double *)whole->data)[i] = dice_real(&trial->dice, -100, 100);
}

static View gather_dataset(const Node *node, const View *dataset, const Shape *shape) {
    Box box = shape_box(&node->shape);
    View whole = view_new(node->type, &box);
    if (!node->picks) {
        view_copy(&whole, dataset, &box);
        return whole;
    }
    Box run = picks_first_run(node->picks, &box);
    do {
        View piece = picks_run_view(node->picks, shape, &whole, &run);
        view_copy(&piece, dataset, &piece.box);
    } while (picks_next_run(node->picks, &box, &run));
    return whole;
}

static void draft_narrow(Draft *draft) {
    Graph *graph = &draft->graph;
    graph->nodes = malloc(sizeof draft->nodes);
    assert_non_null(graph->nodes);
    memcpy(graph->nodes, draft->nodes, (size_t)graph->node_count * sizeof(Node));
    assert_true(graph_narrow(graph, &(Error){0}));
    memcpy(draft->nodes, graph->nodes, (size_t)graph->node_count * sizeof(Node));
    free(graph->nodes);
    graph->nodes = draft->nodes;
}

// Cuts the graph down, and computes each node again. A node that has kept its serial, as the output
// must, has the same voxels as before: a scratch file from an earlier run would be taken for it.
static void narrow_trial(Trial *trial) {
    Graph *graph = &trial->draft.graph;
    int count = graph->node_count;
    View before[DRAFT_NODES];
    memcpy(before, trial->wholes, (size_t)count * sizeof(View));
    draft_narrow(&trial->draft);
    assert_int_equal(graph_output(graph)->serial, count - 1);
    for (int number = 0; number < graph->node_count; number++) {
        const Node *node = &graph->nodes[number];
        View *whole = &trial->wholes[number];
        if (node->kind == NODE_DATASET) {
            *whole = gather_dataset(node, &before[0], &graph->datasets[0]->shape);
            for (int axis = 0; node->picks && axis < AXES; axis++)
                trial->skips_indices |= !picks_are_range(&node->picks[axis]);
        } else {
            compute_whole(trial, number);
        }
        assert_int_not_equal(node->serial, count);
        if (node->kind == NODE_TABLE || node->serial > count)
            continue;
        assert_memory_equal(&whole->box, &before[node->serial].box, sizeof(Box));
        assert_memory_equal(whole->data, before[node->serial].data,
                            (size_t)box_voxels(&whole->box) * 8);
    }
    for (int number = 0; number < count; number++)
        free(before[number].data);
}

static void run_kernel(const Kernel *kernel) {
    for (int64_t i = 0; i < box_voxels(&kernel->target.box); i++)
        voxel_run(kernel, box_tile(&kernel->target.box, ONE_VOXEL, i).start, &(LossCounts){0});
}

static void check_box(const Term *term, const Box *box, const View *whole) {
    for (int axis = 0; axis < AXES; axis++) {
        assert_in_range(box->count[axis], 1, term->extent[axis]);
        assert_in_range(box->start[axis], 0, whole->box.count[axis] - box->count[axis]);
    }
}

// Fills only the leaf's strips. Each must find its part of the buffer untouched.
static void read_leaf(Trial *trial, const Pass *pass, int term, const Box *boxes,
                      const View *view) {
    int node = pass->terms[term].node;
    assert_true(trial->draft.nodes[node].kind != NODE_STAGE || trial->is_stored[node]);
    Strips strips = strips_of(&trial->draft.graph, pass, boxes, term);
    int64_t voxels = 0;
    for (int64_t i = 0; i < strips.count; i++) {
        Box strip = strips_box(&strips, i), inside = box_intersect(&strip, &view->box);
        assert_int_equal(box_voxels(&inside), box_voxels(&strip));
        for (int64_t k = 0; k < box_voxels(&strip); k++)
            assert_int_equal(((uint8_t *)view_at(view, box_tile(&strip, ONE_VOXEL, k).start))[7],
                             POISON);
        if (box_voxels(&strip) > 0)
            view_copy(view, &trial->wholes[node], &strip);
        voxels += box_voxels(&strip);
    }
    trial->is_trimmed = trial->is_trimmed || voxels < box_voxels(&view->box);
}

static void run_stage(const Trial *trial, const Pass *pass, const Part *part, int term,
                      const View *views, const Buffer *totals) {
    int node = pass->terms[term].node;
    assert_true(trial->draft.nodes[node].stage.percentiles.node == NO_NODE ||
                trial->is_ranked[node]);
    Kernel kernels[MAX_PART_KERNELS];
    int count = part_kernels(&trial->draft.graph, pass, part, term, views, totals, kernels);
    for (int i = 0; i < count; i++)
        run_kernel(&kernels[i]);
    View expected = view_new(views[term].type, &views[term].box);
    view_copy(&expected, &trial->wholes[node], &expected.box);
    assert_memory_equal(views[term].data, expected.data, (size_t)box_voxels(&expected.box) * 8);
    free(expected.data);
}

// Returns whether it was the block's last.
static bool run_part(Trial *trial, const Pass *pass, const Box *block, int64_t number,
                     const Buffer *totals) {
    Box boxes[MAX_TERMS];
    View views[MAX_TERMS];
    Part part = part_walk(&trial->draft.graph, pass, block, number, REACH_EXACT, boxes);
    for (int i = 0; i < pass->term_count; i++) {
        views[i] = view_new(trial->draft.nodes[pass->terms[i].node].type, &boxes[i]);
        if (box_voxels(&boxes[i]) > 0)
            check_box(&pass->terms[i], &boxes[i], &trial->wholes[pass->terms[i].node]);
        if (!pass->terms[i].is_leaf)
            run_stage(trial, pass, &part, i, views, totals[i].data ? &totals[i] : NULL);
        else if (box_voxels(&boxes[i]) > 0)
            read_leaf(trial, pass, i, boxes, &views[i]);
    }
    for (int i = 0; i < pass->term_count; i++)
        free(views[i].data);
    if (part_is_last(&part))
        assert_memory_equal(&boxes[pass->term_count - 1], block, sizeof *block);
    return part_is_last(&part);
}

static void run_block(Trial *trial, const Pass *pass, const Box *block) {
    Buffer totals[MAX_TERMS] = {0};
    for (int i = 0; i < pass->term_count; i++) {
        if (extent_voxels(pass->terms[i].totals) == 0)
            continue;
        Box box = {0};
        memcpy(box.count, pass->terms[i].totals, sizeof box.count);
        BufferLayout layout = buffer_layout(DTYPE_F64, box.count);
        totals[i] = (Buffer){layout, view_new(DTYPE_F64, &box).data, layout.row_bytes};
    }
    for (int64_t number = 0; !run_part(trial, pass, block, number, totals);)
        number++;
    for (int i = 0; i < pass->term_count; i++)
        free(totals[i].data);
}

static Box random_piece(Dice *dice, Box box) {
    for (int axis = 0; axis < AXES; axis++) {
        int skipped = dice_range(dice, 0, box.count[axis] - 1);
        box.start[axis] += skipped;
        box.count[axis] = dice_range(dice, 1, box.count[axis] - skipped);
    }
    return box;
}

static void check_memory(const Graph *graph, const Pass *pass, const Resources *resources) {
    int64_t host = 0, backend = 0;
    for (int i = 0; i < pass->term_count; i++) {
        const Term *term = &pass->terms[i];
        DType type = graph->nodes[term->node].type;
        BufferLayout layout = buffer_layout(type, term->extent);
        bool is_on_host = term->is_leaf || i == pass->term_count - 1;
        int copies = pass_is_in_parts(pass) && !term->is_leaf ? 1 : pass->slots;
        if (is_on_host)
            host +=
                copies * round_up(extent_voxels(term->extent) * dtype_size(type), HOST_BUFFER_UNIT);
        if (resources->on_device ? pass->term_count > 1 : !is_on_host)
            backend += copies * buffer_layout_bytes(&layout);
        if (extent_voxels(term->totals) > 0) {
            layout = buffer_layout(DTYPE_F64, term->totals);
            backend += buffer_layout_bytes(&layout);
        }
    }
    assert_true(pass->slots >= 1);
    assert_int_equal(pass->host_bytes, host + (resources->on_device ? 0 : backend));
    assert_int_equal(pass->device_bytes, resources->on_device ? backend : 0);
    assert_true(pass->host_bytes <= resources->host_bytes);
    assert_true(pass->device_bytes <= resources->device_bytes);
}

// The planner itself would not cut boxes this small.
static void force_strips(Trial *trial, Pass *pass) {
    Planner planner = {.graph = &trial->draft.graph, .stored = trial->is_stored};
    for (int i = 0; i < pass->term_count; i++) {
        const Recipe *recipe = &trial->draft.nodes[pass->terms[i].node].stage.recipe;
        if (!pass->terms[i].is_leaf && recipe->primitive == PRIMITIVE_RESAMPLE)
            term_set_strips(&planner, pass, i, DICE_PICK(&trial->dice, int, 2, 5, 100));
    }
}

// Nor would it often cut blocks this small into parts.
static void force_parts(Trial *trial, Pass *pass) {
    const Graph *graph = &trial->draft.graph;
    if (!pass_may_be_in_parts(graph, pass))
        return;
    Planner planner = {.graph = graph, .stored = trial->is_stored};
    assert_true(planner_measure(&planner, &trial->draft.graph.arena, &(Error){0}));
    pass_set_part_length(&planner, pass, dice_range(&trial->dice, 1, pass->chain.length - 1));
    trial->is_in_parts = true;
}

static void run_pass(Trial *trial, Pass *pass) {
    force_parts(trial, pass);
    force_strips(trial, pass);
    assert_int_equal(pass->block_count, box_tile_count(&pass->whole, pass->block));
    for (int axis = 0; pass->kind == PASS_OUTPUT && axis < AXES; axis++)
        assert_true(pass->block[axis] % trial->draft.graph.storage.chunk[axis] == 0 ||
                    pass->block[axis] == pass->whole.count[axis]);
    for (int64_t i = 0; i < pass->block_count; i++) {
        Box block = box_tile(&pass->whole, pass->block, i);
        Box piece = random_piece(&trial->dice, block);
        run_block(trial, pass, &block);
        run_block(trial, pass, &piece);
    }
    if (pass->kind == PASS_SCRATCH)
        trial->is_stored[pass_root(pass)] = true;
    if (pass->kind == PASS_PERCENTILES)
        trial->is_ranked[pass->percentiles_for] = true;
}

static void adopt_budget(const char *message, const char *key, int64_t *budget) {
    const char *stated = strstr(message, key);
    if (stated)
        *budget = strtoll(strchr(stated, '"') + 1, NULL, 10) * 1024;
}

// A budget that is refused is replaced with the one that the message states.
static Plan plan_within(const Graph *graph, Resources *resources, int *refusals) {
    Plan plan;
    Error error = {0};
    if (plan_make(graph, resources, &plan, &error))
        return plan;
    plan_free(&plan);
    assert_int_equal(error.status, STATUS_REFUSED);
    adopt_budget(error.message, "run.host_memory", &resources->host_bytes);
    adopt_budget(error.message, "run.device_memory", &resources->device_bytes);
    assert_true(plan_make(graph, resources, &plan, &error));
    ++*refusals;
    return plan;
}

static Resources random_resources(Dice *dice) {
    return (Resources){.ranks = DICE_PICK(dice, int, 1, 1, 2, 3, 8),
                       .threads = dice_range(dice, 1, 16),
                       .on_device = dice_chance(dice, 0.5),
                       .host_bytes = INT64_C(100) << dice_range(dice, 0, 9),
                       .device_bytes = INT64_C(1000) << dice_range(dice, 0, 7)};
}

static void blocks_give_the_values_of_the_whole(void **state) {
    (void)state;
    static Trial trial;
    int refusals = 0, with_scratch = 0, trimmed = 0, sparse = 0, in_parts = 0;
    for (int seed = 0; seed < GRAPHS; seed++) {
        memset(&trial, 0, sizeof trial);
        trial.dice = dice_seeded((uint64_t)seed);
        draft_random(&trial.draft, &trial.dice);
        Graph *graph = &trial.draft.graph;
        for (int node = 0; node < graph->node_count; node++)
            compute_whole(&trial, node);
        narrow_trial(&trial);
        Resources resources = random_resources(&trial.dice);
        Plan plan = plan_within(graph, &resources, &refusals);
        for (int i = 0; i < plan.pass_count; i++) {
            assert_int_equal(plan.passes[i].kind == PASS_OUTPUT, i == plan.pass_count - 1);
            check_memory(graph, &plan.passes[i], &resources);
            run_pass(&trial, &plan.passes[i]);
        }
        with_scratch += plan.scratch_bytes > 0;
        trimmed += trial.is_trimmed;
        sparse += trial.skips_indices;
        in_parts += trial.is_in_parts;
        plan_free(&plan);
        for (int node = 0; node < graph->node_count; node++)
            free(trial.wholes[node].data);
        arena_free(&graph->arena);
    }
    assert_in_range(refusals, GRAPHS / 50, GRAPHS);
    assert_in_range(with_scratch, GRAPHS / 50, GRAPHS);
    assert_in_range(trimmed, GRAPHS / 50, GRAPHS);
    assert_in_range(in_parts, GRAPHS / 50, GRAPHS);
    assert_in_range(sparse, GRAPHS / 50, GRAPHS);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_give_the_values_of_the_whole)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
