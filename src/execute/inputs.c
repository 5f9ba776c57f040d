#include "src/execute/inputs.h"

#include "core/hash.h"
#include "io/formats/registry.h"
#include "io/resume/state.h"
#include "src/execute/each.h"
#include "src/execute/evaluate.h"
#include "src/steps/build.h"

#include <stdlib.h>
#include <string.h>

static const DatasetInfo *open_dataset(void *context, const DatasetName *name, Error *error) {
    Inputs *inputs = context;
    Reader **readers = memory_grow(inputs->readers, inputs->reader_count, &inputs->reader_capacity,
                                   sizeof(Reader *), error);
    if (!readers)
        return NULL;
    inputs->readers = readers;
    bool is_raw = name->stated.shape.rank > 0;
    ReadRequest request = {.name = *name, .format = is_raw ? &format_raw_input : NULL};
    Reader *reader = reader_open(inputs->reading, &request, inputs->warnings, error);
    if (!reader)
        return NULL;
    readers[inputs->reader_count++] = reader;
    return reader_info(reader);
}

static bool load_dataset(void *context, int dataset, double *values, Error *error) {
    Inputs *inputs = context;
    return reader_load(inputs->readers[inputs->first_reader + (size_t)dataset], values, error);
}

static bool find_dataset(void *context, const DatasetName *name, Error *error) {
    const Inputs *inputs = context;
    return reader_finds(inputs->reading, name, error);
}

static bool read_dataset(void *context, int dataset, const View *into, Error *error) {
    Inputs *inputs = context;
    return reader_read(inputs->readers[inputs->first_reader + (size_t)dataset], into, error);
}

static bool evaluate_node(void *context, const Graph *graph, int node, const View *into,
                          Error *error) {
    return node_evaluate(&(Evaluation){graph, read_dataset, context}, node, into, error);
}

// An output records its job as TOML, which has no way to write a name that is not UTF-8. That is no
// reason to refuse the work.
static void warn_if_record_is_unreadable(const Job *job, Warnings *warnings) {
    Arena arena = {0};
    Value root;
    Error fault = {0};
    const char *text = job_text(job);
    if (!tree_parse("volproc_job", text, strlen(text), &arena, &root, &fault) &&
        fault.status == STATUS_REFUSED)
        warnings_add(warnings, "the output's volproc_job attribute will not rerun as it stands, "
                               "most likely because a name is not UTF-8; rename that file");
    arena_free(&arena);
}

static bool build_graph(Inputs *inputs, const Job *job, Graph *graph, Error *error) {
    inputs->first_reader = inputs->reader_count;
    Prober prober = {.context = inputs,
                     .open = open_dataset,
                     .load = load_dataset,
                     .finds = find_dataset,
                     .evaluate = evaluate_node};
    warn_if_record_is_unreadable(job, inputs->warnings);
    return graph_build(job, &prober, graph, inputs->warnings, error);
}

// Nodes are large, and there may be thousands of graphs.
static void drop_spare_nodes(Graph *graph) {
    Node *nodes = reallocarray(graph->nodes, (size_t)graph->node_count, sizeof(Node));
    graph->nodes = nodes ? nodes : graph->nodes;
}

static bool build_graph_of(Inputs *inputs, const Job *job, const char *dataset, Graph *graph,
                           Error *error) {
    Job *single = job_for_dataset(job, dataset, error);
    bool ok = single && build_graph(inputs, single, graph, error);
    job_free(single);
    for (size_t i = inputs->first_reader; i < inputs->reader_count; i++)
        reader_close_files(inputs->readers[i]);
    graph->name = each_output_path(job, dataset);
    if (ok)
        drop_spare_nodes(graph);
    else if (!strstr(error->message, dataset))
        error_prefix(error, "%s: ", dataset);
    return ok;
}

static bool build_graph_of_each(Inputs *inputs, const Job *job, Error *error) {
    Names datasets = {0};
    bool ok = each_list_datasets(inputs->reading, job, &datasets, &inputs->arena, error);
    Graph *graph = &inputs->graph;
    for (size_t i = 0; ok && i < datasets.count; i++) {
        if (i > 0)
            graph = graph->next = memory_new(1, sizeof *graph, error);
        ok = graph && build_graph_of(inputs, job, datasets.name[i], graph, error);
    }
    free(datasets.name);
    return ok;
}

bool inputs_open(ReadContext *reading, const Job *job, Inputs *inputs, Warnings *warnings,
                 Error *error) {
    *inputs = (Inputs){.reading = reading, .warnings = warnings};
    return job_is_for_each(job) ? build_graph_of_each(inputs, job, error)
                                : build_graph(inputs, job, &inputs->graph, error);
}

void inputs_close(Inputs *inputs) {
    graph_free(&inputs->graph);
    for (size_t i = 0; i < inputs->reader_count; i++)
        reader_close(inputs->readers[i]);
    free(inputs->readers);
    arena_free(&inputs->arena);
    *inputs = (Inputs){0};
}

uint64_t inputs_fingerprint(const Inputs *inputs) {
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < inputs->reader_count; i++)
        hash = hash_add(hash, &reader_info(inputs->readers[i])->fingerprint, sizeof(uint64_t));
    return inputs->graph.is_corrected ? state_correct_fingerprint(hash) : hash;
}

// The first input that reads from a file, under any name. It is NULL if none does, and after a
// failure.
static const Reader *find_reader_of_file(const Inputs *inputs, const char *path, Error *error) {
    for (size_t i = 0; i < inputs->reader_count; i++)
        if (reader_uses_file(inputs->readers[i], path, error))
            return inputs->readers[i];
    return NULL;
}

bool inputs_check_distinct(const Inputs *inputs, const char *path, const char *role, Error *error) {
    const Reader *reader = find_reader_of_file(inputs, path, error);
    if (reader)
        return error_refuse(error,
                            "%s '%s' is the same file as the input '%s', or one that "
                            "it reads from; choose another name",
                            role, path, reader_info(reader)->file);
    return error->status == STATUS_DONE;
}

bool inputs_refuse_unmade(const char *path, Error *error) {
    return error_refuse(error,
                        "an earlier job failed to make '%s', so it is missing or an older file; "
                        "mend that job first",
                        path);
}

bool inputs_check_fresh(const Inputs *inputs, const Names *stale, Error *error) {
    for (size_t i = 0; i < stale->count; i++)
        if (find_reader_of_file(inputs, stale->name[i], error))
            return inputs_refuse_unmade(stale->name[i], error);
    return error->status == STATUS_DONE;
}
