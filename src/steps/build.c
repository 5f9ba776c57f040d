// The job is gone over twice. A survey opens its datasets, which settles the types to compute in.
// Then its steps are turned into stages.
#include "src/steps/build.h"

#include "src/job/output_name.h"
#include "src/job/tables.h"
#include "src/steps/narrow.h"
#include "src/steps/number.h"
#include "src/steps/output_axes.h"
#include "src/steps/pyramid.h"
#include "src/steps/step_list.h"
#include "src/steps/storage.h"

#include <stdlib.h>
#include <string.h>

static void working_widen(Lowering *lowering, DType type) {
    if (dtype_working_type(type) == DTYPE_F64)
        lowering->working = DTYPE_F64;
}

static void warn_if_unmarked(const Lowering *lowering, const Value *table, int dataset) {
    const DatasetInfo *input = lowering->graph->datasets[0];
    const DatasetInfo *info = lowering->graph->datasets[dataset];
    if (table_find(table_find(lowering->root, "input"), "missing") &&
        !tables_missing(lowering->root, table) && strcmp(info->file, input->file) == 0 &&
        strcmp(info->dataset, input->dataset) == 0)
        warnings_add(lowering->warnings,
                     "an operand reads %.200s without input.missing, so its bad pixels count as "
                     "numbers; use a source that has 'missing' too",
                     info->dataset);
}

static bool survey_dataset(Lowering *lowering, const Value *table, Error *error) {
    int dataset;
    if (!lowering_open_table(lowering, table, &dataset, error))
        return false;
    working_widen(lowering, lowering->graph->datasets[dataset]->type);
    warn_if_unmarked(lowering, table, dataset);
    return true;
}

static bool survey_steps(Lowering *lowering, const Value *table, Error *error);

static bool survey_sources(Lowering *lowering, const Value *step, Error *error) {
    const Value *source;
    int number = BEFORE_SOURCES;
    while ((source = tables_next_source(lowering->root, step, &number))) {
        if (lowering->source_is_used[number])
            continue;
        lowering->source_is_used[number] = true;
        if (!survey_steps(lowering, source, error))
            return false;
    }
    return true;
}

static bool survey_steps(Lowering *lowering, const Value *table, Error *error) {
    const Value *steps = tables_steps(lowering->root, table);
    if (!survey_dataset(lowering, table, error))
        return false;
    for (int i = 0; i < list_count(steps); i++) {
        const Value *step = list_at(steps, i);
        if (step_kind(step)->needs_float64)
            lowering->working = DTYPE_F64;
        lowering_survey_constants(lowering, step);
        if (step_kind(step)->effect == STEP_COMPUTES &&
            (table_find(step, "dataset") || table_find(step, "file")) &&
            !survey_dataset(lowering, step, error))
            return false;
        if (!survey_sources(lowering, step, error))
            return false;
    }
    return true;
}

static void warn_of_unused_sources(const Lowering *lowering) {
    const Value *sources = table_find(lowering->root, "source");
    for (int i = 0; sources && i < sources->count; i++)
        if (!lowering->source_is_used[i])
            warnings_add(lowering->warnings,
                         "[source.%.80s] has no effect, since no step on the way to the output "
                         "names it",
                         sources->items[i].key);
}

static void choose_types(Lowering *lowering) {
    const DatasetInfo *input = lowering->graph->datasets[0];
    const Value *steps = table_find(lowering->root, "step");
    StepEffect effect = steps_effect(steps, 0, list_count(steps));
    DType named;
    bool is_named = tables_output_type(lowering->root, &named) == OUTPUT_TYPE_NAMED;
    if (is_named)
        working_widen(lowering, named);
    lowering->result_type = lowering->working;
    if (lowering->has_extreme_constant)
        lowering->working = DTYPE_F64;
    lowering->output_type = output_type_after(lowering, input->type, effect);
    lowering->only_moves = effect == STEP_MOVES && lowering->output_type == input->type;
    lowering->keeps_labels = input->label != LABEL_NONE && !is_named && effect != STEP_COMPUTES;
    lowering->graph->keeps_other_sign =
        input->has_other_sign && !is_named && lowering->output_type == input->type &&
        output_name_format(table_find(lowering->root, "output")) == FORMAT_HDF5;
}

// MRC has no unsigned bytes, and other programs would take them for signed ones.
static void widen_bytes_for_mrc(Lowering *lowering, const Value *output) {
    if (lowering->output_type != DTYPE_U8 || table_find(output, "dtype") ||
        output_name_format(output) != FORMAT_MRC)
        return;
    lowering->output_type = DTYPE_U16;
    lowering->keeps_labels = false;
    warnings_add(lowering->warnings, "MRC has no uint8, so the output is uint16");
}

static bool check_followed_axes(const Value *output, const Shape *input_shape, Error *error) {
    const Value *follow = table_find(output, "follow");
    int axis;
    for (int i = 0; follow && i < follow->count; i++)
        if (!axis_read(&follow->items[i], input_shape, &axis, error))
            return false;
    return true;
}

// Release 0.1.0 computed in float32 whatever the constants, read padding as voxels, and took
// integers for the type that they are stored as. The last makes no difference where bits are only
// copied into that same type.
static bool corrects_first_release(const Lowering *lowering) {
    const Graph *graph = lowering->graph;
    bool differs = lowering->working != lowering->result_type;
    bool copies_bits = graph->keeps_other_sign && graph->lineage.values_copied;
    for (int i = 0; i < graph->dataset_count; i++)
        differs |= graph->datasets[i]->is_padded ||
                   (graph->datasets[i]->has_other_sign && (i > 0 || !copies_bits));
    return differs;
}

static bool job_lower(Lowering *lowering, Error *error) {
    Graph *graph = lowering->graph;
    const Value *input = table_find(lowering->root, "input");
    const Value *output = table_find(lowering->root, "output");
    if (!survey_steps(lowering, input, error) ||
        !check_followed_axes(output, &graph->datasets[0]->shape, error))
        return false;
    warn_of_unused_sources(lowering);
    choose_types(lowering);
    widen_bytes_for_mrc(lowering, output);
    lowering->output_missing = table_find(output, "missing");
    if (graph->keeps_other_sign &&
        !lowering_wrap_mark(lowering, &lowering->output_missing, lowering->output_type, error))
        return false;
    Flow flow;
    if (!steps_lower(lowering, input, &flow, error) ||
        !output_axes_settle(&flow, output_name_format(output), error) || !flow_store(&flow, error))
        return false;
    graph->lineage = flow.lineage;
    graph->is_corrected = corrects_first_release(lowering);
    graph->keeps_labels = lowering->keeps_labels && flow.label != LABEL_NONE;
    return storage_choose(output, &flow.shape, &graph->axes, lowering->output_type, &graph->storage,
                          lowering->warnings, error);
}

bool graph_build(const Job *job, const Prober *prober, Graph *graph, Warnings *warnings,
                 Error *error) {
    *graph = (Graph){0};
    Lowering lowering = {.root = job_tree(job),
                         .prober = prober,
                         .graph = graph,
                         .warnings = warnings,
                         .working = DTYPE_F32};
    bool built =
        job_lower(&lowering, error) && (prober->wants_whole_nodes || graph_narrow(graph, error));
    free(lowering.datasets);
    const Value *output = table_find(lowering.root, "output");
    return built && (output_name_format(output) != FORMAT_OME_ZARR ||
                     pyramid_build(graph, table_find(output, "pyramid"), warnings, error));
}
