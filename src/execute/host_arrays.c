#include "src/execute/host_arrays.h"

#include "kernels/cpu/pool_copy.h"
#include "src/execute/call.h"
#include "src/execute/pipeline.h"
#include "src/execute/rescale_range.h"

#include <stdlib.h>

typedef struct {
    Context *context;
    Graph *graph;
    Resources resources;
    HeldArray *held; // By node.
    Losses *losses;
} HostRun;

typedef struct {
    Pool *pool;
    View array;
} BlockTarget;

static bool start_copying(void *context, const View *block, TaskGroup *group, Error *error) {
    const BlockTarget *target = context;
    return pool_copy(target->pool, group, &target->array, block, &block->box, error);
}

static bool sweep(const HostRun *host, const Pass *pass, BlockConsumer consumer, Error *error) {
    PassRun run = {.context = host->context,
                   .needs = {.graph = host->graph, .pass = pass, .resources = &host->resources},
                   .held = host->held,
                   .consumer = consumer};
    PipelineSettings settings = {&host->context->ranks.all, &(Resumed){0}, "apply", NULL};
    PassCounts counts;
    bool ok = pipeline_run(&run, &settings, &counts, error);
    if (pass_root(pass) == host->graph->node_count - 1 && pass->term_count > 1)
        *host->losses = counts.losses;
    return ok;
}

static bool fill_array(const HostRun *host, const Pass *pass, const View *array, Error *error) {
    BlockTarget target = {host->context->workers.pool, *array};
    return sweep(host, pass,
                 (BlockConsumer){.context = &target, .phase = PHASE_WRITE, .start = start_copying},
                 error);
}

static bool hold_node(const HostRun *host, const Pass *pass, Error *error) {
    DType type = host->graph->nodes[pass_root(pass)].type;
    void *data = memory_new((size_t)box_voxels(&pass->whole), (size_t)dtype_size(type), error);
    View array = view_dense(data, type, &pass->whole);
    bool ok = data && fill_array(host, pass, &array, error);
    host->held[pass_root(pass)] = (HeldArray){array, .is_scratch = true};
    return ok;
}

static bool find_percentiles(const HostRun *host, const Pass *pass, Error *error) {
    Node *nodes = host->graph->nodes;
    Stage *stage = &nodes[pass->percentiles_for].stage;
    PercentileSearch search;
    bool ok =
        percentile_search_open(&search, nodes[pass_root(pass)].type, stage->percentiles.percent,
                               host->context->workers.pool, error);
    while (ok && !percentile_search_is_done(&search)) {
        BlockConsumer counter = percentile_search_consumer(&search);
        counter.save = NULL; // There is no file to continue from.
        if ((ok = sweep(host, pass, counter, error)))
            percentile_search_narrow(&search);
    }
    ok = ok && rescale_range_set(stage, &search, host->graph->datasets[0]->file,
                                 &host->context->warnings, error);
    percentile_search_close(&search);
    return ok;
}

static bool run_plan(const HostRun *host, const View *output, Error *error) {
    Plan plan;
    bool ok = plan_make(host->graph, &host->resources, &plan, error);
    for (const Pass *pass = plan.passes; ok && pass < plan.passes + plan.pass_count; pass++)
        ok = pass->kind == PASS_SCRATCH       ? hold_node(host, pass, error)
             : pass->kind == PASS_PERCENTILES ? find_percentiles(host, pass, error)
                                              : fill_array(host, pass, output, error);
    plan_free(&plan);
    return ok;
}

bool host_arrays_run(Context *context, Graph *graph, const RunSettings *settings,
                     const View *datasets, const View *output, Losses *losses, Error *error) {
    if (!context_set_threads(context, settings, error) || !context_choose_backend(context, error))
        return false;
    HostRun host = {context, graph, context_resources(context, settings, 1),
                    memory_new((size_t)graph->node_count, sizeof(HeldArray), error), losses};
    if (!host.held)
        return false;
    for (int node = 0; node < graph->node_count; node++)
        if (graph->nodes[node].kind == NODE_DATASET)
            host.held[node].view = datasets[graph->nodes[node].dataset];
    bool ok = calls_check_backend(graph, host.resources.on_device, error) &&
              run_plan(&host, output, error);
    for (int node = 0; node < graph->node_count; node++)
        if (host.held[node].is_scratch)
            free(host.held[node].view.data);
    free(host.held);
    return ok;
}
