// The forecast as JSON, for `volproc plan --json`.
#include "core/mosaic.h"
#include "src/describe/forecast.h"
#include "src/plan/slab.h"
#include "src/plan/waves.h"
#include "src/report/json_parts.h"

#include <math.h>

static json_t *bytes_json(double bytes) {
    return bytes < 9e18 ? json_integer(llround(bytes)) : json_real(bytes);
}

static json_t *array_json(const char *file, const Shape *shape, DType type,
                          const int64_t chunk[AXES]) {
    Shape chunks = shape_make(shape->rank, chunk + AXES - shape->rank);
    return json_pack("{so so ss so}", "file", text_json(file), "shape", shape_json(shape), //
                     "dtype", dtype_name(type),                                            //
                     "chunks", extent_voxels(chunk) > 1 ? shape_json(&chunks) : json_null());
}

static json_t *datasets_json(const Graph *graph) {
    json_t *list = json_array();
    for (int i = 0; i < graph->dataset_count; i++) {
        const DatasetInfo *input = graph->datasets[i];
        json_t *json = array_json(input->file, &input->shape, input->type, input->chunk);
        if (input->mosaic)
            json = object_with(json, "tiles", json_integer(input->mosaic->count));
        list = array_with(list, object_with(json, "dataset", text_json(input->dataset)));
    }
    return list;
}

static json_t *steps_json(const Graph *graph) {
    json_t *list = json_array();
    for (const StepSummary *step = graph->steps; step - graph->steps < graph->step_count; step++) {
        json_t *source = step->source ? text_json(step->source) : json_null();
        list = array_with(list, json_pack("{ss so so ss}", "op", step->op, "source", source,
                                          "shape", shape_json(&step->shape), //
                                          "dtype", dtype_name(step->type)));
    }
    return list;
}

static json_t *kernels_json(const Graph *graph, const Pass *pass) {
    json_t *list = json_array();
    for (const Term *term = pass->terms; term < pass->terms + pass->term_count; term++)
        if (!term->is_leaf)
            list = array_with(list, text_json(graph->nodes[term->node].label));
    return list;
}

static json_t *reads_json(const Forecast *forecast, const Pass *pass) {
    json_t *list = json_array();
    for (const Term *term = pass->terms; term < pass->terms + pass->term_count; term++) {
        const Node *node = &pass->graph->nodes[term->node];
        if (term->is_leaf && node->kind != NODE_TABLE)
            list = array_with(list, json_pack("{so sb sb}", "name", text_json(node->label), //
                                              "scratch",
                                              plan_has_stored(forecast->plan, pass, term->node), //
                                              "gpu_decodes", term_decodes_on_device(term)));
    }
    return list;
}

static json_t *pass_json(const Forecast *forecast, const Pass *pass) {
    static const char *const kinds[] = {
        [PASS_SCRATCH] = "scratch", [PASS_PERCENTILES] = "percentiles", [PASS_OUTPUT] = "output"};
    const Graph *graph = pass->graph;
    int array = graph_array_count(forecast->graph) - graph_array_count(graph);
    Shape block = pass_block_shape(pass);
    const char *encoder = pass_encodes_on_device(pass) ? "gpu" : "cpu";
    return json_pack("{ss si si sI so so ss? so so sI sI si sf sI sI so so}",           //
                     "kind", kinds[pass->kind], "array", array, "sweeps", pass->sweeps, //
                     "waves", (json_int_t)pass_wave_count(pass),                        //
                     "reads", reads_json(forecast, pass),                               //
                     "kernels", kernels_json(graph, pass),                              //
                     "encoder", pass_compresses(graph, pass) ? encoder : NULL,          //
                     "shape", shape_json(&graph->nodes[pass_root(pass)].shape),         //
                     "block", shape_json(&block),                                       //
                     "blocks", (json_int_t)pass->block_count,                           //
                     "parts", (json_int_t)pass->part_count, "slots", pass->slots,       //
                     "imbalance", slab_imbalance(pass, forecast->resources.ranks),      //
                     "host_bytes", (json_int_t)pass->host_bytes,                        //
                     "device_bytes", (json_int_t)pass->device_bytes,                    //
                     "bytes_read", bytes_json(pass->stored_bytes_read),                 //
                     "bytes_decoded", bytes_json(pass->bytes_read));
}

static json_t *passes_json(const Forecast *forecast) {
    json_t *list = json_array();
    for (int i = 0; i < forecast->plan->pass_count; i++)
        list = array_with(list, pass_json(forecast, &forecast->plan->passes[i]));
    return list;
}

static json_t *output_array_json(const char *file, const Graph *graph) {
    const Node *last = graph_output(graph);
    const int64_t *lengths = graph->storage.per_file;
    Shape per_file = shape_make(last->shape.rank, lengths + AXES - last->shape.rank);
    json_t *json = array_json(file, &last->shape, last->type, graph->storage.chunk);
    return lengths[0] > 0 ? object_with(json, "per_file", shape_json(&per_file)) : json;
}

// It describes the first array, and then lists all of them.
static json_t *output_json(const Forecast *forecast) {
    json_t *list = json_array();
    for (const Graph *graph = forecast->graph; graph; graph = graph->next)
        list = array_with(list, object_with(output_array_json(forecast->output, graph), "dataset",
                                            graph->name ? text_json(graph->name) : json_null()));
    return object_with(output_array_json(forecast->output, forecast->graph), "arrays", list);
}

json_t *forecast_json(const Forecast *forecast) {
    const Resources *resources = &forecast->resources;
    const Graph *graph = forecast->graph;
    return json_pack("{si so si si si ss sI sI sI so so so so sf so so}",               //
                     "format", 1, "job", text_json(forecast->job),                      //
                     "ranks", resources->ranks, "ranks_per_node", forecast->node_ranks, //
                     "threads", resources->threads,                                     //
                     "backend", resources->on_device ? "cuda" : "cpu",                  //
                     "host_budget", (json_int_t)resources->host_bytes,                  //
                     "device_budget", (json_int_t)resources->device_bytes,              //
                     "inputs", (json_int_t)forecast->input_count,                       //
                     "datasets", datasets_json(graph), "steps", steps_json(graph),      //
                     "output", output_json(forecast), "passes", passes_json(forecast),  //
                     "amplification", forecast->plan->amplification,                    //
                     "scratch_bytes", bytes_json(forecast->scratch_bytes),              //
                     "disk_bytes", bytes_json(forecast_disk_bytes(forecast)));
}
