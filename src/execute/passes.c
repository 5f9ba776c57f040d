#include "src/execute/passes.h"

#include "core/clock.h"
#include "io/formats/registry.h"
#include "src/execute/catch_up.h"
#include "src/execute/percentiles.h"
#include "src/execute/pipeline.h"
#include "src/execute/rescale_range.h"
#include "src/execute/slot_encode.h"
#include "src/execute/waves_run.h"

#include <stdio.h>

enum { LABEL_SIZE = 256 };

// The state of one passes_run(). Every function here that runs a pass is collective.
typedef struct {
    const PassesSettings *settings;
    OutputFigures *figures;
    Losses losses; // Of this array.
    Graph *graph;
    Arena arena;
    Reader **reader_of_node;  // Each belongs to the inputs, or is one of the scratch readers.
    Reader **scratch_readers; // These two have an entry for each pass.
    Writer **scratch_writers;
    const WavesRun *waves; // While a pass runs in waves.
} Passes;

static Writer *array_writer(const PassesSettings *settings) {
    return output_writer_array(settings->output);
}

static Losses sum_losses(const Ranks *ranks, Losses mine, Losses resumed) {
    int64_t sums[] = {mine.saturated, mine.non_finite};
    ranks_combine(ranks, sums, 2, MPI_SUM, "summing counts");
    return (Losses){sums[0] + resumed.saturated, sums[1] + resumed.non_finite};
}

// Names a pass for the progress display. Returns NULL if there is no display.
static const char *pass_label(const PassesSettings *settings, const Pass *pass,
                              char label[LABEL_SIZE]) {
    const Plan *plan = settings->plan;
    if (!settings->label)
        return NULL;
    if (plan->pass_count > 1)
        snprintf(label, LABEL_SIZE, "%s, pass %d of %d", settings->label,
                 (int)(pass - plan->passes) + 1, plan->pass_count);
    else
        snprintf(label, LABEL_SIZE, "%s", settings->label);
    return label;
}

// All of a run but its guard on the sizes of chunks.
static PassRun describe_run(const Passes *passes, const Pass *pass, BlockConsumer consumer) {
    const PassesSettings *settings = passes->settings;
    return (PassRun){
        .context = settings->context,
        .needs = {.graph = passes->graph, .pass = pass, .resources = settings->resources},
        .reader_of_node = passes->reader_of_node,
        .consumer = consumer,
        .by_product = pass->kind == PASS_OUTPUT ? settings->by_product : NULL};
}

// Runs a pass once, and adds its blocks to the figures. Losses are taken only from the pass that
// computes the output's node, since that is where voxels are converted to the output's type.
static bool run_pipeline(Passes *passes, const Pass *pass, BlockConsumer consumer,
                         const Resumed *resumed, Error *error) {
    const PassesSettings *settings = passes->settings;
    char label[LABEL_SIZE];
    SizeGuard guard = output_size_guard(passes->graph, writer_path(array_writer(settings)),
                                        settings->ranks->size);
    PassRun run = describe_run(passes, pass, consumer);
    run.size_guard = &guard;
    const WavesRun *waves = passes->waves;
    PipelineSettings pipeline_settings = {settings->ranks, resumed,
                                          pass_label(settings, waves ? waves->pass : pass, label),
                                          waves ? &waves->shares : NULL};
    PassCounts counts;
    bool ok = pipeline_run(&run, &pipeline_settings, &counts, error);
    passes->figures->blocks += pass->block_count;
    ranks_combine(settings->ranks, &counts.blocks_resumed, 1, MPI_SUM, "summing counts");
    passes->figures->blocks_resumed += counts.blocks_resumed;
    bool converts_output = pass_root(pass) == passes->graph->node_count - 1 && pass->term_count > 1;
    if (converts_output)
        passes->losses = sum_losses(settings->ranks, counts.losses, resumed->losses);
    return ok;
}

static bool start_write(void *writer, const View *block, TaskGroup *group, Error *error) {
    return writer_is_collective(writer) ? writer_write_together(writer, block, group, error)
                                        : writer_start(writer, block, group, error);
}

static bool start_encoded(void *writer, const EncodedBatch *block, TaskGroup *group, Error *error) {
    return writer_start_encoded(writer, block, group, error);
}

static bool record_write(void *writer, const Box *box, const Losses *losses, Error *error) {
    return writer_record(writer, box, losses, error);
}

static bool flush(const Passes *passes, Writer *writer, Error *error) {
    double began = clock_seconds();
    bool ok = writer_flush(writer, error);
    context_account(passes->settings->context, PHASE_COMMIT, clock_seconds() - began, 0);
    return ok;
}

// After a stop or a failure, saves what was finished for a later run. If that fails, a stop becomes
// a failure, but an earlier failure stays the one that is reported.
static void save_finished(const Passes *passes, Writer *writer, Error *error) {
    Error unsaved = {0};
    if (!flush(passes, writer, &unsaved) && error->status == STATUS_STOPPED)
        *error = unsaved;
}

static bool run_into_writer(Passes *passes, const Pass *pass, Writer *writer, Error *error) {
    BlockConsumer consumer = {.context = writer,
                              .phase = PHASE_WRITE,
                              .is_collective = writer_is_collective(writer),
                              .start = start_write,
                              .start_encoded = start_encoded,
                              .record = record_write};
    writer_bypass_cache(writer, pass->block,
                        caching_bypasses_write(&passes->settings->caching, pass));
    if (run_pipeline(passes, pass, consumer, writer_resumed(writer), error))
        return true;
    save_finished(passes, writer, error);
    return false;
}

static bool store_whole(Passes *passes, int number, Error *error) {
    const PassesSettings *settings = passes->settings;
    const Pass *pass = &settings->plan->passes[number];
    const Node *node = &passes->graph->nodes[pass_root(pass)];
    // The file is numbered by its node, since a run that continues it may have other passes.
    ScratchSpec spec = {&format_raw, node->serial, node->shape, node->type, .contents = 0};
    Writer *writer = passes->scratch_writers[number] =
        output_writer_open_scratch(settings->output, &spec, error);
    // A warning about the scratch file is of no use if it waits for the end of the pass.
    context_flush_warnings(settings->context);
    if (!writer || !run_into_writer(passes, pass, writer, error) || !flush(passes, writer, error))
        return false;
    ReadRequest request = {{.file = writer_path(writer)}, &format_raw, node->shape, node->type};
    Reader *reader = passes->scratch_readers[number] =
        reader_open(settings->context->reading, &request, &settings->context->warnings, error);
    return ranks_agree(settings->ranks, reader != NULL, error);
}

// All the waves share one progress display.
static bool store_in_waves(Passes *passes, int number, WavesRun *run, Error *error) {
    const Callbacks *callbacks = &passes->settings->context->callbacks;
    char text[LABEL_SIZE];
    const char *label = pass_label(passes->settings, run->pass, text);
    int64_t blocks_done = waves_blocks_done(run);
    passes->figures->blocks += blocks_done;
    passes->figures->blocks_resumed += blocks_done;
    if (label)
        callbacks_progress(callbacks, PROGRESS_BEGIN, label,
                           (double)blocks_done / (double)run->pass->block_count);
    passes->waves = run;
    bool ok = true;
    while (ok && waves_remain(run))
        ok = waves_begin_wave(run, error) &&
             run_into_writer(passes, &run->wave, run->writer, error) &&
             flush(passes, run->writer, error) && waves_end_wave(run, error);
    passes->waves = NULL;
    if (label)
        callbacks_progress(callbacks, PROGRESS_END, label,
                           (double)waves_blocks_done(run) / (double)run->pass->block_count);
    if (ok)
        passes->scratch_readers[number] = waves_finish(run);
    return ok;
}

static bool run_scratch_pass(Passes *passes, int number, Error *error) {
    const Pass *pass = &passes->settings->plan->passes[number];
    WavesRun run;
    bool ok = waves_open(&run, passes->settings, pass, error) &&
              (run.is_in_waves ? store_in_waves(passes, number, &run, error)
                               : store_whole(passes, number, error));
    waves_close(&run);
    passes->reader_of_node[pass_root(pass)] = passes->scratch_readers[number];
    return ok;
}

static bool run_sweep(Passes *passes, const Pass *pass, PercentileSearch *search, Error *error) {
    BlockConsumer counter = percentile_search_consumer(search);
    if (run_pipeline(passes, pass, counter, &search->resumed, error))
        return percentile_search_end_sweep(search, error);
    // Counts are saved only after a stop. After a failure they may include part of a block.
    Error unsaved = {0};
    if (error->status == STATUS_STOPPED && !counter.save(search, &unsaved))
        *error = unsaved;
    return false;
}

static bool run_percentiles_pass(Passes *passes, const Pass *pass, Error *error) {
    const PassesSettings *settings = passes->settings;
    Node *nodes = passes->graph->nodes;
    Stage *stage = &nodes[pass->percentiles_for].stage;
    PercentileSearch search;
    bool ok =
        percentile_search_open(&search, nodes[pass_root(pass)].type, stage->percentiles.percent,
                               settings->context->workers.pool, error);
    ok = ranks_agree(settings->ranks, ok, error) &&
         percentile_search_resume(&search, settings->ranks, settings->output,
                                  stage->percentiles.serial, error);
    passes->figures->blocks += search.progress.sweeps_done * pass->block_count;
    passes->figures->blocks_resumed += search.progress.sweeps_done * pass->block_count;
    while (ok && !percentile_search_is_done(&search))
        ok = run_sweep(passes, pass, &search, error);
    ok = ok && rescale_range_set(stage, &search, passes->graph->datasets[0]->file,
                                 &settings->context->warnings, error);
    percentile_search_close(&search);
    return ok;
}

// A percentile search's note is numbered by its node, so this number is free.
static int losses_note_number(const Graph *graph) {
    return graph_output(graph)->serial + 1;
}

// If an earlier pass stored the converted output in a scratch file, this pass only copies it, and
// the output's journal records no losses. Those of the whole volume are then kept in a note, since
// a run that continues the output may have another plan, and would not count them again.
static bool run_output_pass(Passes *passes, const Pass *pass, Error *error) {
    OutputWriter *output = passes->settings->output;
    Losses *losses = &passes->losses, noted = {0};
    int note = losses_note_number(passes->graph);
    bool found = false;
    bool is_converted = pass->term_count == 1 && graph_output(passes->graph)->kind == NODE_STAGE;
    if (is_converted && !output_writer_save_note(output, note, losses, sizeof *losses, error))
        return false;
    if (writer_resumed(array_writer(passes->settings))->count > 0 &&
        !output_writer_load_note(output, note, &noted, sizeof noted, &found, error))
        return false;
    bool ok = run_into_writer(passes, pass, array_writer(passes->settings), error);
    if (found)
        *losses = noted;
    return ok;
}

static bool run_output_pass_with_by_product(Passes *passes, const Pass *pass, Error *error) {
    const PassesSettings *settings = passes->settings;
    int64_t extent[AXES];
    pass_by_product_extent(pass, extent);
    writer_bypass_cache(settings->by_product, extent,
                        caching_bypasses_by_product(&settings->caching, pass));
    char label[LABEL_SIZE];
    PipelineSettings sweep = {settings->ranks, writer_resumed(array_writer(settings)),
                              pass_label(settings, pass, label), NULL};
    if (catch_up_by_product(describe_run(passes, pass, (BlockConsumer){0}), sweep, error) &&
        run_output_pass(passes, pass, error))
        return flush(passes, settings->by_product, error);
    save_finished(passes, settings->by_product, error);
    return false;
}

static void advise_readers(const Passes *passes, const Pass *pass) {
    for (int term = 0; term < pass->term_count; term++) {
        int node = pass->terms[term].node;
        Reader *reader = passes->reader_of_node[node];
        if (pass->terms[term].is_leaf && reader)
            reader_bypass_cache(reader,
                                caching_bypasses_read(&passes->settings->caching, pass, node));
    }
}

static bool run_pass(Passes *passes, int number, Error *error) {
    const Pass *pass = &passes->settings->plan->passes[number];
    advise_readers(passes, pass);
    switch (pass->kind) {
    case PASS_SCRATCH: return run_scratch_pass(passes, number, error);
    case PASS_PERCENTILES: return run_percentiles_pass(passes, pass, error);
    default:
        return passes->settings->by_product ? run_output_pass_with_by_product(passes, pass, error)
                                            : run_output_pass(passes, pass, error);
    }
}

static bool allocate_readers(Passes *passes, Error *error) {
    const Graph *graph = passes->graph;
    size_t count = (size_t)passes->settings->plan->pass_count;
    passes->scratch_readers = arena_new(&passes->arena, count, sizeof(Reader *), error);
    passes->scratch_writers = arena_new(&passes->arena, count, sizeof(Writer *), error);
    passes->reader_of_node =
        arena_new(&passes->arena, (size_t)graph->node_count, sizeof(Reader *), error);
    if (!passes->scratch_readers || !passes->scratch_writers || !passes->reader_of_node)
        return false;
    for (int node = 0; node < graph->node_count; node++)
        if (graph->nodes[node].kind == NODE_DATASET)
            passes->reader_of_node[node] = passes->settings->readers[graph->nodes[node].dataset];
    return true;
}

// For an array whose every voxel an earlier run stored. No pass may run, since that run may have
// removed its scratch files and notes already.
static bool skip_all_passes(Passes *passes, Error *error) {
    const PassesSettings *settings = passes->settings;
    for (int number = 0; number < settings->plan->pass_count; number++) {
        const Pass *pass = &settings->plan->passes[number];
        int64_t blocks = pass->graph == passes->graph ? pass->sweeps * pass->block_count : 0;
        passes->figures->blocks += blocks;
        passes->figures->blocks_resumed += blocks;
    }
    passes->losses = writer_resumed(array_writer(settings))->losses;
    bool found = false;
    return rescale_ranges_recall(passes->graph, settings->ranks, settings->output,
                                 settings->context->workers.pool, error) &&
           output_writer_load_note(settings->output, losses_note_number(passes->graph),
                                   &passes->losses, sizeof passes->losses, &found, error);
}

static bool run_all_passes(Passes *passes, Error *error) {
    const Plan *plan = passes->settings->plan;
    bool ok = ranks_agree(passes->settings->ranks, allocate_readers(passes, error), error);
    int begun = 0;
    for (; ok && begun < plan->pass_count; begun++)
        ok = plan->passes[begun].graph != passes->graph || run_pass(passes, begun, error);
    for (int number = 0; number < begun; number++) {
        reader_close(passes->scratch_readers[number]);
        writer_close(passes->scratch_writers[number]);
    }
    arena_free(&passes->arena);
    return ok;
}

bool passes_run(const PassesSettings *settings, OutputFigures *figures, Error *error) {
    Passes passes = {.settings = settings, .figures = figures, .graph = settings->graph};
    bool is_stored = writer_was_finished(array_writer(settings)) &&
                     (!settings->by_product || writer_was_finished(settings->by_product));
    bool ok = is_stored ? skip_all_passes(&passes, error) : run_all_passes(&passes, error);
    figures->losses.saturated += passes.losses.saturated;
    figures->losses.non_finite += passes.losses.non_finite;
    return ok;
}
