#include "src/execute/passes.h"

#include "core/clock.h"
#include "io/formats/registry.h"
#include "src/execute/percentiles.h"
#include "src/execute/pipeline.h"
#include "src/steps/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    const PassesSetting *setting;
    OutputFigures *figures;
    Graph *graph;
    Arena arena;
    Reader **reader_of_node;  // Borrowed from the inputs, or one of the next.
    Reader **scratch_readers; // For each pass.
    Writer **scratch_writers;
} Passes;

static Losses sum_losses(const Ranks *ranks, Losses mine, Losses resumed) {
    int64_t sums[] = {mine.saturated, mine.non_finite};
    ranks_combine(ranks, sums, 2, MPI_SUM, "summing counts");
    return (Losses){sums[0] + resumed.saturated, sums[1] + resumed.non_finite};
}

static bool run_into(Passes *passes, const Pass *pass, BlockConsumer consumer,
                     const Resumed *resumed, Error *error) {
    const PassesSetting *setting = passes->setting;
    char label[256];
    if (setting->label && setting->plan->pass_count > 1)
        snprintf(label, sizeof label, "%s, pass %d of %d", setting->label,
                 (int)(pass - setting->plan->passes) + 1, setting->plan->pass_count);
    else
        snprintf(label, sizeof label, "%s", setting->label ? setting->label : "");

    Route route = {
        .context = setting->context,
        .demand = {.graph = passes->graph, .pass = pass, .resources = setting->resources},
        .reader_of_node = passes->reader_of_node,
        .consumer = consumer};
    PassSetting pass_setting = {setting->ranks, resumed, setting->label ? label : NULL};
    PassTally tally;
    bool ok = pipeline_run(&route, &pass_setting, &tally, error);
    passes->figures->blocks += pass->block_count;
    ranks_combine(setting->ranks, &tally.blocks_resumed, 1, MPI_SUM, "summing counts");
    passes->figures->blocks_resumed += tally.blocks_resumed;
    bool converts_output = pass_root(pass) == passes->graph->node_count - 1 && pass->term_count > 1;
    if (converts_output)
        passes->figures->losses = sum_losses(setting->ranks, tally.losses, resumed->losses);
    return ok;
}

static bool start_write(void *writer, const View *block, TaskGroup *group, Error *error) {
    return writer_is_collective(writer) ? writer_write_together(writer, block, group, error)
                                        : writer_start(writer, block, group, error);
}

static bool record_write(void *writer, const Box *box, const Losses *losses, Error *error) {
    return writer_record(writer, box, losses, error);
}

static bool flush(const Passes *passes, Writer *writer, Error *error) {
    double began = clock_seconds();
    bool ok = writer_flush(writer, error);
    context_account(passes->setting->context, PHASE_COMMIT, clock_seconds() - began, 0);
    return ok;
}

static bool run_into_writer(Passes *passes, const Pass *pass, Writer *writer, Error *error) {
    BlockConsumer consumer = {writer,      PHASE_WRITE,  writer_is_collective(writer),
                              start_write, record_write, NULL};
    if (run_into(passes, pass, consumer, writer_resumed(writer), error))
        return true;
    // A stop that could not save its work is a failure; a failure keeps its first cause.
    Error unsaved = {0};
    if (!flush(passes, writer, &unsaved) && error->status == STATUS_STOPPED)
        *error = unsaved;
    return false;
}

static bool run_scratch_pass(Passes *passes, int number, Error *error) {
    const PassesSetting *setting = passes->setting;
    const Pass *pass = &setting->plan->passes[number];
    const Node *node = &passes->graph->nodes[pass_root(pass)];
    // Numbered by node, not by pass, since the next run may have another plan.
    Writer *writer = passes->scratch_writers[number] = output_writer_open_scratch(
        setting->output, &format_raw, node->serial, &node->shape, node->type, error);
    context_flush_warnings(
        setting->context); // One about the scratch file should not wait for the end.
    if (!writer || !run_into_writer(passes, pass, writer, error) || !flush(passes, writer, error))
        return false;
    ReadRequest request = {{.file = writer_path(writer)}, &format_raw, node->shape, node->type};
    Reader *reader = passes->scratch_readers[number] =
        reader_open(setting->inputs->reading, &request, setting->inputs->warnings, error);
    passes->reader_of_node[pass_root(pass)] = reader;
    return ranks_agree(setting->ranks, reader != NULL, error);
}

static bool run_sweep(Passes *passes, const Pass *pass, PercentileSearch *search, Error *error) {
    BlockConsumer counter = percentile_search_consumer(search);
    if (run_into(passes, pass, counter, &search->resumed, error))
        return percentile_search_end_sweep(search, error);
    // Counts are saved only after a stop. After a failure they may include part of a block.
    Error unsaved = {0};
    if (error->status == STATUS_STOPPED && !counter.save(search, &unsaved))
        *error = unsaved;
    return false;
}

// Gives a rescale stage the range of values that it maps from. If the range's width does not suit
// float32, the stage computes in float64. That changes no node's type, so the plan still holds.
static bool set_rescale_range(Stage *stage, const double range[2], Error *error) {
    Recipe *recipe = &stage->recipe;
    double width = fmax(range[1] - range[0], 0);
    if (!isfinite(width))
        return error_fail(error,
                          "rescale's percentiles, %g and %g, are further apart than float64 can "
                          "hold; divide by 2 first",
                          range[0], range[1]);
    if (!number_suits_float32(width))
        recipe->working = DTYPE_F64;
    // The stage divides by the width. In place of zero, the smallest positive number takes every
    // voxel above the percentiles to the top of the output's range.
    double least = recipe->working == DTYPE_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    Op *ops = &recipe->op[stage->percentiles.first_op];
    ops[0].value = range[0];
    ops[1].value = fmax(width, least);
    return true;
}

static bool apply_percentiles(const Passes *passes, const PercentileSearch *search, Stage *stage,
                              Error *error) {
    double range[2];
    percentile_search_values(search, range);
    if (range[1] <= range[0] && search->progress.finite_voxels > 0)
        warnings_add(
            &passes->setting->context->warnings,
            "%s: rescale's percentiles %g and %g are both %g, so the result only shows which "
            "voxels lie above that; for sparse data widen 'percentiles', or give 'from'",
            passes->graph->datasets[0]->file, search->percent[0], search->percent[1], range[0]);
    return set_rescale_range(stage, range, error);
}

static bool run_percentiles_pass(Passes *passes, const Pass *pass, Error *error) {
    const PassesSetting *setting = passes->setting;
    Node *nodes = passes->graph->nodes;
    Stage *stage = &nodes[pass->percentiles_for].stage;
    PercentileSearch search;
    bool ok =
        percentile_search_open(&search, nodes[pass_root(pass)].type, stage->percentiles.percent,
                               setting->context->workers.pool, error);
    ok = ranks_agree(setting->ranks, ok, error) &&
         percentile_search_resume(&search, setting->ranks, output_writer_array(setting->output, 0),
                                  stage->percentiles.serial, error);
    passes->figures->blocks += search.progress.sweeps_done * pass->block_count;
    passes->figures->blocks_resumed += search.progress.sweeps_done * pass->block_count;
    while (ok && !percentile_search_is_done(&search))
        ok = run_sweep(passes, pass, &search, error);
    ok = ok && apply_percentiles(passes, &search, stage, error);
    percentile_search_close(&search);
    return ok;
}

static int losses_note(const Graph *graph) {
    return graph_output(graph)->serial + 1;
}

// Where the output went through scratch, its own journal has no counts. A note holds the whole
// volume's, for a later run that finishes it under another plan.
static bool run_output_pass(Passes *passes, const Pass *pass, Error *error) {
    OutputWriter *output = passes->setting->output;
    Losses *losses = &passes->figures->losses, noted = {0};
    int note = losses_note(passes->graph);
    bool found = false;
    if (pass->term_count == 1 &&
        !output_writer_save_note(output, note, losses, sizeof *losses, error))
        return false;
    if (writer_resumed(output_writer_array(output, 0))->count > 0 &&
        !output_writer_load_note(output, note, &noted, sizeof noted, &found, error))
        return false;
    bool ok = run_into_writer(passes, pass, output_writer_array(output, 0), error);
    if (found)
        *losses = noted;
    return ok;
}

static bool run_pass(Passes *passes, int number, Error *error) {
    const Pass *pass = &passes->setting->plan->passes[number];
    switch (pass->kind) {
    case PASS_SCRATCH: return run_scratch_pass(passes, number, error);
    case PASS_PERCENTILES: return run_percentiles_pass(passes, pass, error);
    default: return run_output_pass(passes, pass, error);
    }
}

static bool make_tables(Passes *passes, Error *error) {
    const Graph *graph = passes->graph;
    size_t count = (size_t)passes->setting->plan->pass_count;
    passes->scratch_readers = arena_new(&passes->arena, count, sizeof(Reader *), error);
    passes->scratch_writers = arena_new(&passes->arena, count, sizeof(Writer *), error);
    passes->reader_of_node =
        arena_new(&passes->arena, (size_t)graph->node_count, sizeof(Reader *), error);
    if (!passes->scratch_readers || !passes->scratch_writers || !passes->reader_of_node)
        return false;
    for (int node = 0; node < graph->node_count; node++)
        if (graph->nodes[node].kind == NODE_DATASET)
            passes->reader_of_node[node] =
                passes->setting->inputs->readers[graph->nodes[node].dataset];
    return true;
}

// An earlier run stored every voxel, and may have removed the scratch files and notes since.
static bool pass_over_all(const PassesSetting *setting, OutputFigures *figures, Error *error) {
    for (int number = 0; number < setting->plan->pass_count; number++) {
        const Pass *pass = &setting->plan->passes[number];
        figures->blocks += pass->sweeps * pass->block_count;
    }
    figures->blocks_resumed = figures->blocks;
    figures->losses = writer_resumed(output_writer_array(setting->output, 0))->losses;
    bool found = false;
    return output_writer_load_note(setting->output, losses_note(&setting->inputs->graph),
                                   &figures->losses, sizeof figures->losses, &found, error);
}

bool passes_run(const PassesSetting *setting, OutputFigures *figures, Error *error) {
    if (resumed_voxels(writer_resumed(output_writer_array(setting->output, 0))) ==
        extent_voxels(figures->shape.length))
        return pass_over_all(setting, figures, error);
    Passes passes = {.setting = setting, .figures = figures, .graph = &setting->inputs->graph};
    bool ok = ranks_agree(setting->ranks, make_tables(&passes, error), error);
    int begun = 0;
    while (ok && begun < setting->plan->pass_count)
        ok = run_pass(&passes, begun++, error);
    for (int number = 0; number < begun; number++) {
        reader_close(passes.scratch_readers[number]);
        writer_close(passes.scratch_writers[number]);
    }
    arena_free(&passes.arena);
    return ok;
}
