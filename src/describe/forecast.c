#include "src/describe/forecast.h"

#include "core/mosaic.h"
#include "core/path.h"
#include "io/file/disk.h"
#include "src/plan/slab.h"
#include "src/plan/waves.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

Shape pass_block_shape(const Pass *pass) {
    Shape shape = pass->graph->nodes[pass_root(pass)].shape;
    memcpy(shape.length, pass->block, sizeof shape.length);
    return shape;
}

bool plan_has_stored(const Plan *plan, const Pass *pass, int node) {
    for (const Pass *earlier = plan->passes; earlier < pass; earlier++) {
        bool stores_node = earlier->graph == pass->graph && earlier->kind == PASS_SCRATCH &&
                           pass_root(earlier) == node;
        if (stores_node || (pass_has_by_product(earlier) && earlier->graph->next == pass->graph))
            return true;
    }
    return false;
}

// Before any compression. A chunk at an edge is stored whole.
static double array_disk_bytes(const Graph *graph) {
    const Node *output = graph_output(graph);
    double bytes = dtype_size(output->type);
    for (int axis = 0; axis < AXES; axis++)
        bytes *= (double)round_up(output->shape.length[axis], graph->storage.chunk[axis]);
    return bytes;
}

// Which rank reaches a shared shard first is chance, so all of it counts as spooled.
void plan_add_temporaries(const Plan *plan, int ranks, Temporaries *temporaries) {
    temporaries->scratch_bytes = fmax(temporaries->scratch_bytes, (double)plan->scratch_bytes);
    for (const Pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        const Storage *storage = &pass->graph->storage;
        if (pass->kind == PASS_OUTPUT && storage->sharded)
            temporaries->shard_spool_bytes +=
                (double)slab_shared_voxels(pass, storage->per_file, ranks) *
                dtype_size(graph_output(pass->graph)->type);
    }
}

void forecast_add(Forecast *forecast, const Graph *graph, const Temporaries *temporaries,
                  const OutputSettings *settings) {
    double bytes = array_disk_bytes(graph);
    for (const Graph *array = graph->next; array; array = array->next)
        bytes += array_disk_bytes(array);
    // Chunks then wait in spool files, and are there twice until the commit ends.
    bool has_filters = graph->storage.compression != COMPRESSION_NONE || graph->storage.shuffle;
    bool spans_nodes = forecast->resources.ranks > forecast->node_ranks;
    bool may_clash = spans_nodes && disk_kind(path_folder(settings->file).text) != DISK_PARALLEL;
    bool spools = graph->storage.chunked && !format_traits(settings->format)->is_folder &&
                  (settings->io == IO_COLLECTIVE ? has_filters : may_clash);
    forecast->output_bytes += bytes;
    forecast->scratch_bytes = fmax(forecast->scratch_bytes, temporaries->scratch_bytes);
    forecast->spool_bytes =
        fmax(forecast->spool_bytes, spools ? bytes : temporaries->shard_spool_bytes);
}

double forecast_disk_bytes(const Forecast *forecast) {
    return forecast->output_bytes + forecast->scratch_bytes + forecast->spool_bytes;
}

static Text amount_text(double bytes) {
    return size_text((int64_t)fmin(bytes, 9e18));
}

static void print_array(const Shape *shape, DType type, const int64_t chunk[AXES], FILE *stream) {
    double bytes = (double)extent_voxels(shape->length) * dtype_size(type);
    fprintf(stream, "%s %s, %s", shape_text(shape).text, dtype_name(type), amount_text(bytes).text);
    if (extent_voxels(chunk) > 1) {
        Shape chunks = shape_make(shape->rank, chunk + AXES - shape->rank);
        fprintf(stream, ", chunks of %s", shape_text(&chunks).text);
    }
}

static void print_later_arrays(const Graph *first, FILE *stream) {
    enum { MOST_LISTED = 20 };
    const Graph *array = first->next;
    for (int listed = 1; array && listed < MOST_LISTED; array = array->next, listed++) {
        const Node *node = graph_output(array);
        fprintf(stream, "%-8s %s  ", "", first->by_product ? node->label : array->name);
        print_array(&node->shape, node->type, array->storage.chunk, stream);
        fputc('\n', stream);
    }
    if (array)
        fprintf(stream, "%-8s and %d more, which --json lists\n", "", graph_array_count(array));
}

static void print_files(const Forecast *forecast, FILE *stream) {
    const Graph *graph = forecast->graph;
    if (forecast->input_count > 1)
        fprintf(stream, "Batch    %" PRId64 " inputs, all checked; the first is shown\n",
                forecast->input_count);
    if (graph_next_input(graph))
        fprintf(stream, "Each     %d datasets, all checked; the first one's passes are shown\n",
                graph_array_count(graph));
    for (int i = 0; i < graph->dataset_count; i++) {
        const DatasetInfo *input = graph->datasets[i];
        fprintf(stream, "%-8s %s:%s  ", i ? "" : "Input", input->file, input->dataset);
        print_array(&input->shape, input->type, input->chunk, stream);
        if (input->mosaic)
            fprintf(stream, ", a mosaic of %" PRId64 " tile%s", input->mosaic->count,
                    plural(input->mosaic->count));
        fprintf(stream, "%s\n", input->filtered ? ", filtered" : "");
    }
    const Node *output = graph_output(graph);
    fprintf(stream, "Output   %s  ", forecast->output);
    print_array(&output->shape, output->type, graph->storage.chunk, stream);
    if (graph->storage.per_file[0] > 0) {
        int rank = output->shape.rank;
        Shape per_file = shape_make(rank, graph->storage.per_file + AXES - rank);
        fprintf(stream, ", files of %s", shape_text(&per_file).text);
    }
    fprintf(stream, "%s\n", graph->storage.compression == COMPRESSION_NONE ? "" : ", compressed");
    print_later_arrays(graph, stream);
}

static void print_steps(const Graph *graph, FILE *stream) {
    if (graph->step_count > 0)
        fprintf(stream, "\nSteps\n");
    int width = 10;
    for (int i = 0; i < graph->step_count; i++)
        width = (int)max_i64(width, (int64_t)strlen(graph->steps[i].op));
    for (int i = 0; i < graph->step_count; i++) {
        const StepSummary *step = &graph->steps[i];
        fprintf(stream, "  %-*s %s %s", width, step->op, shape_text(&step->shape).text,
                dtype_name(step->type));
        if (step->source)
            fprintf(stream, "  (source %s)", step->source);
        fputc('\n', stream);
    }
}

static void print_terms(const Forecast *forecast, const Pass *pass, FILE *stream) {
    for (const Term *term = pass->terms; term < pass->terms + pass->term_count; term++) {
        const Node *node = &pass->graph->nodes[term->node];
        if (node->kind == NODE_TABLE)
            continue;
        bool is_stored = plan_has_stored(forecast->plan, pass, term->node);
        fprintf(stream, "  %-8s %s%s\n", term->is_leaf ? "read" : "kernel", node->label,
                is_stored ? ", from scratch" : "");
    }
}

static void print_pass(const Forecast *forecast, int number, FILE *stream) {
    static const char *const purposes[] = {[PASS_SCRATCH] = "to a scratch file",
                                           [PASS_PERCENTILES] = "to find percentiles",
                                           [PASS_OUTPUT] = "to the output"};
    const Pass *pass = &forecast->plan->passes[number];
    fprintf(stream, "\nPass %d of %d, %s", number + 1, forecast->plan->pass_count,
            purposes[pass->kind]);
    if (pass->sweeps > 1)
        fprintf(stream, ", run %d times", pass->sweeps);
    if (pass_wave_count(pass) > 1)
        fprintf(stream, ", in %" PRId64 " waves", pass_wave_count(pass));
    fputc('\n', stream);
    print_terms(forecast, pass, stream);
    if (pass_has_by_product(pass))
        fprintf(stream, "  bin      for %s, to a scratch file\n",
                graph_output(pass->graph->next)->label);
    if (pass->decoding_bytes > 0)
        fprintf(stream, "  decode   on the GPU%s\n", pass->cores_decode_too ? " and the CPU" : "");
    if (pass_compresses(pass->graph, pass))
        fprintf(stream, "  encode   on the %s\n", pass_encodes_on_device(pass) ? "GPU" : "CPU");

    Shape block = pass_block_shape(pass);
    fprintf(stream, "  blocks   %" PRId64 " of %s", pass->block_count, shape_text(&block).text);
    if (pass_is_in_parts(pass))
        fprintf(stream, ", each read in %" PRId64 " parts", pass->part_count);
    fprintf(stream, ", %d in flight on a rank", pass->slots);
    if (forecast->resources.ranks > 1)
        fprintf(stream, "; the largest slab is %.2f times the mean",
                slab_imbalance(pass, forecast->resources.ranks));
    fprintf(stream, "\n  memory   %s on the host", size_text(pass->host_bytes).text);
    if (forecast->resources.on_device)
        fprintf(stream, ", %s on the device", size_text(pass->device_bytes).text);
    fprintf(stream, "\n  reads    %s\n", amount_text(pass->bytes_read).text);
}

static void print_totals(const Forecast *forecast, FILE *stream) {
    const Resources *resources = &forecast->resources;
    fprintf(stream, "\nAssumes  %d rank%s, %d on a node, each with %d thread%s, %s of host memory",
            resources->ranks, plural(resources->ranks), forecast->node_ranks, resources->threads,
            plural(resources->threads), size_text(resources->host_bytes).text);
    if (resources->on_device)
        fprintf(stream, " and %s of a GPU's\n", size_text(resources->device_bytes).text);
    else
        fprintf(stream, " and no GPU\n");
    fprintf(stream, "Reads    %.2f times the input\n", forecast->plan->amplification);
    bool compresses = forecast->graph->storage.compression != COMPRESSION_NONE;
    fprintf(stream, "Disk     %s%s", amount_text(forecast_disk_bytes(forecast)).text,
            compresses ? " if nothing compresses" : "");
    if (forecast->scratch_bytes > 0)
        fprintf(stream, ", of which %s is scratch", amount_text(forecast->scratch_bytes).text);
    fputc('\n', stream);
}

void forecast_print(const Forecast *forecast, FILE *stream) {
    print_files(forecast, stream);
    print_steps(forecast->graph, stream);
    for (int number = 0; number < forecast->plan->pass_count; number++)
        print_pass(forecast, number, stream);
    print_totals(forecast, stream);
}
