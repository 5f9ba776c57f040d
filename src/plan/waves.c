#include "src/plan/waves.h"

#include "src/plan/parts.h"
#include "src/plan/tuning.h"

#include <math.h>

// The stage that goes on reducing a node along the same axis, or NO_NODE.
static int next_in_chain(const Graph *graph, int node) {
    for (int next = node + 1; next < graph->node_count; next++)
        if (graph->nodes[next].stage.input[INPUT_SOURCE].node == node &&
            node_extends_chain(graph, next))
            return next;
    return NO_NODE;
}

static int count_references(const Graph *graph, int node) {
    int count = 0;
    for (const Node *user = graph->nodes + node; user <= graph_output(graph); user++) {
        count += user->kind == NODE_STAGE && user->stage.percentiles.node == node;
        for (int i = 0; i < user->stage.input_count; i++)
            count += user->stage.input[i].node == node;
    }
    return count;
}

// Whether a stage's results are its groups' totals with nothing done to them, in a type that loses
// none of their bits, and serve only to be combined in the same way by the next.
static bool holds_plain_totals(const Graph *graph, int number, int next) {
    const Node *node = &graph->nodes[number];
    const Recipe *recipe = &node->stage.recipe;
    Reducer reducer = recipe->reduce.reducer;
    bool is_exact = reducer == REDUCE_SUM ? node->type == DTYPE_F64 && recipe->working == DTYPE_F64
                                          : reducer == REDUCE_MIN || reducer == REDUCE_MAX;
    return is_exact && recipe->op_count == 0 && recipe->reduce.divisor == 1 &&
           graph->nodes[next].stage.recipe.reduce.reducer == reducer &&
           count_references(graph, number) == 1;
}

// Lists the chain that a later pass runs on the stored node. Waves serve either all of it or none,
// since that pass's parts would not suit a chain of which only some stages are left.
static Waves find_later_stages(const Planner *planner, int root) {
    const Graph *graph = planner->graph;
    Waves waves = {.axis = node_reduced_axis(&graph->nodes[root])};
    for (int last = root, next; (next = next_in_chain(graph, last)) != NO_NODE; last = next) {
        if (waves.stage_count == MAX_WAVE_STAGES || !holds_plain_totals(graph, last, next) ||
            graph->nodes[last].type != graph->nodes[root].type)
            return (Waves){0};
        waves.stages[waves.stage_count++] = next;
        if (planner->stored[next])
            break;
    }
    return waves;
}

int64_t waves_result_count(const Graph *graph, const Waves *waves) {
    const Stage *last = &graph->nodes[waves->stages[waves->stage_count - 1]].stage;
    return divide_up(last->source_shape.length[waves->axis],
                     last->recipe.reduce.factor[waves->axis]);
}

static int64_t totals_length(const Graph *graph, const Waves *waves) {
    return waves_result_count(graph, waves) + waves->stage_count - 1;
}

Shape waves_totals_shape(const Graph *graph, const Pass *pass) {
    Shape shape = graph->nodes[pass_root(pass)].shape;
    shape.length[pass->waves.axis] = totals_length(graph, &pass->waves);
    return shape;
}

// The bytes of one index of the pass's node along the reduced axis.
static double index_bytes(const Graph *graph, const Pass *pass) {
    return node_bytes(&graph->nodes[pass_root(pass)]) / (double)pass->whole.count[pass->waves.axis];
}

// The running totals are on disk twice, since the old ones must last until the new ones are safe.
static int64_t stored_length(const Graph *graph, const Waves *waves) {
    return waves->length + 2 * totals_length(graph, waves);
}

// Each wave writes all the running totals anew, so it is no shorter than the results among them.
void pass_choose_waves(const Planner *planner, Pass *pass) {
    const Graph *graph = planner->graph;
    Waves *waves = &pass->waves;
    *waves = pass->kind == PASS_SCRATCH ? find_later_stages(planner, pass_root(pass)) : (Waves){0};
    if (waves->stage_count == 0)
        return;
    int64_t one_each = pass->block[waves->axis] * planner->resources->ranks;
    double least_bytes = fmin(UNREDUCED_BYTES, (double)planner->resources->host_bytes);
    int64_t least = max_i64(waves_result_count(graph, waves),
                            (int64_t)(least_bytes / index_bytes(graph, pass)));
    waves->length = round_up(max_i64(least, WAVE_BLOCKS * one_each), one_each);
    if (stored_length(graph, waves) >= pass->whole.count[waves->axis])
        waves->length = 0;
}

int64_t pass_wave_count(const Pass *pass) {
    const Waves *waves = &pass->waves;
    return waves->length > 0 ? divide_up(pass->whole.count[waves->axis], waves->length) : 1;
}

double pass_scratch_bytes(const Graph *graph, const Pass *pass) {
    if (pass->waves.length > 0)
        return (double)stored_length(graph, &pass->waves) * index_bytes(graph, pass);
    return pass->kind == PASS_SCRATCH ? node_bytes(&graph->nodes[pass_root(pass)]) : 0;
}
