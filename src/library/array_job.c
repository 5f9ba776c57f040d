#include "src/library/array_job.h"

#include "src/execute/evaluate.h"
#include "src/library/arrays.h"
#include "src/steps/build.h"
#include "src/steps/step.h"

#include <string.h>

static int array_count(const ArrayJob *arrays) {
    return 1 + arrays->application->source_count;
}

static bool describe_array(ArrayJob *arrays, int number, const VolprocArray *array,
                           const char *name, Error *error) {
    if (!name || !array_check(array, name, error))
        return false;
    if (!array->data)
        return error_refuse(error, "%s has no data; set that pointer", name);
    View view = arrays->views[number] = array_view(array);
    arrays->infos[number] =
        (DatasetInfo){.file = name,
                      .dataset = "",
                      .format = "memory",
                      .shape = shape_make(array->ndim, array->shape),
                      .type = view.type,
                      .stored_type = view.type,
                      .label = array->type == VOLPROC_BOOL ? LABEL_BOOL : LABEL_NONE,
                      .chunk = {1, 1, 1, 1, 1, 1},
                      .stored_bytes = box_voxels(&view.box) * dtype_size(view.type)};
    return true;
}

// Describes a source, and returns the --set that puts it in the job. Its name there must hold
// nothing that would make a pattern or a placeholder.
static const char *add_source(ArrayJob *arrays, int number, Error *error) {
    const VolprocSource *source = &arrays->application->sources[number];
    if (!source->name || !*source->name || strpbrk(source->name, "\"*?[]{}\\/")) {
        error_set(error, STATUS_REFUSED, "source %d needs a name of plain letters; rename it",
                  number + 1);
        return NULL;
    }
    const char *name = arena_printf(&arrays->arena, error, "the array '%s'", source->name);
    if (!describe_array(arrays, 1 + number, &source->array, name, error))
        return NULL;
    return arena_printf(&arrays->arena, error, "source.\"%s\".file=\"%s\"", source->name, name);
}

static bool check_output_keys(const Job *job, Error *error) {
    const Value *output = table_find(job_tree(job), "output");
    for (const Value *key = output->items; key < output->items + output->count; key++)
        if (strcmp(key->key, "file") != 0 && strcmp(key->key, "dtype") != 0 &&
            strcmp(key->key, "missing") != 0)
            return value_refuse(
                key, error, "output.%s is for files, and apply writes none; remove it", key->key);
    return true;
}

static bool parse_steps(ArrayJob *arrays, const FunctionFinder *functions, Error *error) {
    const VolprocApplication *application = arrays->application;
    int count = 1 + array_count(arrays);
    const char **sets = arena_new(&arrays->arena, (size_t)count, sizeof *sets, error);
    if (!sets || !describe_array(arrays, 0, &application->input, "the input array", error))
        return false;
    // Without quotes the TOML parser would throw first, and that is slow.
    sets[0] = "input.file='the input array'";
    sets[1] = "output.file='the result'";
    for (int i = 2; i < count; i++)
        if (!(sets[i] = add_source(arrays, i - 2, error)))
            return false;
    const char *text = application->steps ? application->steps : "";
    arrays->parsed = job_parse("steps", text, strlen(text), sets, count, step_check, error);
    return arrays->parsed && check_output_keys(arrays->parsed, error) &&
           job_bind_functions(arrays->parsed, functions, error) &&
           (arrays->job = job_for_input(arrays->parsed, arrays->infos[0].file, error));
}

static const DatasetInfo *open_array(void *context, const DatasetName *name, Error *error) {
    ArrayJob *arrays = context;
    bool is_plain = !name->dataset && name->join == JOIN_NONE && !name->stated.has_type &&
                    name->stated.shape.rank == 0;
    for (int i = 0; is_plain && i < array_count(arrays); i++)
        if (strcmp(name->file, arrays->infos[i].file) == 0) {
            arrays->datasets[arrays->graph.dataset_count] = arrays->views[i];
            return &arrays->infos[i];
        }
    error_set(error, STATUS_REFUSED,
              "apply reads only the arrays that it is given, as they are; pass this operand among "
              "the sources, and name it with 'source'");
    return NULL;
}

// Only `take` loads a dataset, which it must name by its file.
static bool refuse_loading(void *context, int dataset, double *values, Error *error) {
    (void)context, (void)dataset, (void)values;
    return error_refuse(error, "apply reads no file; give this step 'indices'");
}

static bool read_array(void *context, int dataset, const View *into, Error *error) {
    (void)error;
    view_copy(into, &((ArrayJob *)context)->datasets[dataset], &into->box);
    return true;
}

static bool evaluate_on_host(void *context, const Graph *graph, int node, const View *into,
                             Error *error) {
    return node_evaluate(&(Evaluation){graph, read_array, context}, node, into, error);
}

bool array_job_make(ArrayJob *arrays, const FunctionFinder *functions, Warnings *warnings,
                    Error *error) {
    if (arrays->application->source_count < 0)
        return error_refuse(error, "source_count is negative; start the application zeroed");
    size_t count = (size_t)array_count(arrays);
    arrays->views = arena_new(&arrays->arena, count, sizeof(View), error);
    arrays->datasets = arena_new(&arrays->arena, count, sizeof(View), error);
    arrays->infos = arena_new(&arrays->arena, count, sizeof(DatasetInfo), error);
    Prober prober = {.context = arrays,
                     .open = open_array,
                     .load = refuse_loading,
                     .evaluate = evaluate_on_host,
                     .wants_whole_nodes = arrays->application->place.on_device};
    return arrays->views && arrays->datasets && arrays->infos &&
           parse_steps(arrays, functions, error) &&
           graph_build(arrays->job, &prober, &arrays->graph, warnings, error);
}

void array_job_free(ArrayJob *arrays) {
    graph_free(&arrays->graph);
    job_free(arrays->job);
    job_free(arrays->parsed);
    arena_free(&arrays->arena);
}
