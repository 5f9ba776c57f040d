#include "src/execute/arrays.h"

#include "io/formats/registry.h"

#include <stdio.h>

// Whether earlier runs have stored all of this array, and of those that follow it.
static bool rest_is_stored(const PassesSettings *settings) {
    int array = settings->array;
    for (const Graph *graph = settings->graph; graph; graph = graph->next)
        if (!output_writer_was_stored(settings->output, array++))
            return false;
    return true;
}

// Collective. Runs the passes of an array whose graph has a by-product, and opens that for reading.
static bool run_with_by_product(PassesSettings settings, OutputFigures *figures, Reader **reader,
                                Error *error) {
    Context *context = settings.context;
    const Node *node = graph_output(settings.graph->next);
    ScratchSpec spec = {&format_raw, node->serial, node->shape, node->type, .contents = 0};
    Writer *writer = settings.by_product =
        output_writer_open_scratch(settings.output, &spec, error);
    context_flush_warnings(context);
    bool ok = writer && passes_run(&settings, figures, error);
    if (ok) {
        ReadRequest request = {{.file = writer_path(writer)}, &format_raw, node->shape, node->type};
        *reader = reader_open(context->reading, &request, &context->warnings, error);
        ok = ranks_agree(settings.ranks, *reader != NULL, error);
    }
    writer_close(writer);
    return ok;
}

// Collective. Makes the arrays that come of one input dataset, and leaves the last of them open.
// Once the rest is stored, no scratch file may be opened, since an earlier run may have published
// the output and removed them already.
static bool run_input(PassesSettings settings, OutputFigures *figures, Error *error) {
    Reader *handed_on = NULL;
    figures->passes += settings.plan->pass_count;
    for (;; settings.graph = settings.graph->next, settings.array++) {
        Reader *by_product = NULL;
        bool ok = settings.graph->by_product && !rest_is_stored(&settings)
                      ? run_with_by_product(settings, figures, &by_product, error)
                      : passes_run(&settings, figures, error);
        reader_close(handed_on);
        handed_on = by_product;
        settings.readers = &handed_on;
        if (!ok || !settings.graph->by_product || !output_writer_advance(settings.output, error)) {
            reader_close(handed_on);
            return ok && !settings.graph->by_product;
        }
    }
}

// Collective. Moves on to the next input dataset, whose scratch files take the place of the last's.
static bool advance_input(PassesSettings *settings, Error *error) {
    int numbers = graph_scratch_numbers(settings->graph);
    for (int i = 0; i < settings->graph->dataset_count; i++)
        reader_close_files(*settings->readers++);
    settings->graph = settings->graph->next;
    settings->array++;
    return output_writer_advance(settings->output, error) &&
           output_writer_renumber(settings->output, numbers, error);
}

static bool plan_and_run_input(PassesSettings settings, OutputFigures *figures, Error *error) {
    Plan plan;
    settings.plan = settings.caching.plan = &plan;
    bool ok = plan_make(settings.graph, settings.resources, &plan, error);
    if (!ok)
        error_prefix(error, "%s: ", settings.graph->name);
    ok = ranks_agree(settings.ranks, ok, error) && run_input(settings, figures, error);
    plan_free(&plan);
    return ok;
}

bool arrays_run(const PassesSettings *first, OutputFigures *figures, Error *error) {
    if (!graph_next_input(first->graph))
        return run_input(*first, figures, error);
    PassesSettings settings = *first;
    char label[200];
    settings.label = first->label ? label : NULL;
    for (;;) {
        snprintf(label, sizeof label, "%.150s, dataset %d of %d", first->label ? first->label : "",
                 settings.array + 1, figures->arrays);
        if (settings.array == 0 ? !run_input(settings, figures, error)
                                : !plan_and_run_input(settings, figures, error))
            return false;
        if (!settings.graph->next)
            return true;
        if (!advance_input(&settings, error))
            return false;
    }
}
