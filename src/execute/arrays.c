#include "src/execute/arrays.h"

#include "io/formats/registry.h"

// Whether earlier runs have stored all of this array, and of those that follow it.
static bool rest_is_stored(const PassesSettings *settings) {
    int array = settings->array;
    for (const Graph *graph = settings->graph; graph; graph = graph->next)
        if (!writer_was_finished(output_writer_array(settings->output, array++)))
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

// Once the rest is stored, no scratch file may be opened, since an earlier run may have published
// the output and removed them already.
bool arrays_run(const PassesSettings *first, OutputFigures *figures, Error *error) {
    PassesSettings settings = *first;
    Reader *handed_on = NULL;
    bool ok = true;
    for (; ok && settings.graph; settings.graph = settings.graph->next, settings.array++) {
        Reader *by_product = NULL;
        ok = settings.graph->by_product && !rest_is_stored(&settings)
                 ? run_with_by_product(settings, figures, &by_product, error)
                 : passes_run(&settings, figures, error);
        reader_close(handed_on);
        handed_on = by_product;
        settings.readers = &handed_on;
    }
    reader_close(handed_on);
    return ok;
}
