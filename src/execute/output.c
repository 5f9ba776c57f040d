#include "src/execute/output.h"

#include "core/clock.h"
#include "io/formats/registry.h"
#include "src/batch/finished.h"
#include "src/batch/receipt.h"
#include "src/execute/passes.h"
#include "src/execute/preflight.h"
#include "src/report/preview.h"

#include <inttypes.h>
#include <unistd.h>

static bool leads(const Output *output) {
    return output->ranks->rank == 0;
}

// Collective: rank 0's answer, since nodes may see a folder at different moments.
static bool leader_says(const Output *output, bool answer) {
    int shared = answer;
    mpi_check(MPI_Bcast(&shared, 1, MPI_INT, 0, output->ranks->comm), "looking for the output");
    return shared;
}

static const OutputSettings *settings_of(const Output *output) {
    return job_output_settings(output->job);
}

static const char *dataset_of(const Output *output) {
    const char *named = settings_of(output)->dataset;
    return named ? named : output->inputs.graph.datasets[0]->dataset;
}

static bool check_same_inputs(const Output *output, Error *error) {
    uint64_t mine = inputs_fingerprint(&output->inputs), leaders = mine;
    mpi_check(MPI_Bcast(&leaders, 1, MPI_UINT64_T, 0, output->ranks->comm), "comparing inputs");
    if (mine != leaders)
        (void)error_refuse(
            error,
            "ranks see different versions of '%s' or of its operands; wait until they "
            "are written, and keep them on a file system that all nodes share",
            output->inputs.graph.datasets[0]->file);
    return ranks_agree(output->ranks, mine == leaders, error);
}

static Work work_of(const Output *output) {
    return (Work){output->job, dataset_of(output), inputs_fingerprint(&output->inputs)};
}

// Collective. Finds out whether an interrupted run of the batch has made the output already.
static bool look_for_earlier_work(Output *output, Error *error) {
    bool is_made = false, ok = true;
    if (leads(output)) {
        Work work = work_of(output);
        ok = finished_find(output->inputs.reading, &work, &is_made, error);
    }
    output->is_made = leader_says(output, is_made);
    return ranks_agree(output->ranks, ok, error);
}

static bool open_inputs(Output *output, Error *error) {
    Inputs *inputs = &output->inputs;
    const Ranks *ranks = output->ranks;
    bool ok = inputs_open(output->engine->world->reading, output->job, inputs,
                          &output->engine->warnings, error) &&
              (!leads(output) || inputs_check_fresh(inputs, output->stale, error));
    if (!ranks_agree(ranks, ok, error) || !check_same_inputs(output, error) ||
        (output->in_batch && !look_for_earlier_work(output, error)) ||
        !ranks_agree(ranks, !leads(output) || preflight_paths(settings_of(output), inputs, error),
                     error))
        return false;
    output->figures.input_shape = inputs->graph.datasets[0]->shape;
    output->figures.shape = graph_output(&inputs->graph)->shape;
    output->figures.type = graph_output(&inputs->graph)->type;
    output->inputs_are_open = true;
    return true;
}

static bool passes_over(const Output *output) {
    const char *file = settings_of(output)->file;
    if (access(file, F_OK) != 0)
        return false;
    if (output_writer_was_begun(file))
        warnings_add(&output->engine->warnings,
                     "'%s' is passed over, but may be an older file: a run that was writing it has "
                     "not finished. Repeat that run, without --skip-existing",
                     file);
    return true;
}

bool output_open(Output *output, const Item *item, Error *error) {
    output->began = clock_seconds();
    output->figures =
        (OutputFigures){.status = OUTPUT_FAILED, .input_shape.rank = -1, .shape.rank = -1};
    output->job = job_for_input(item->job, item->input, error);
    if (!ranks_agree(output->ranks, output->job != NULL, error))
        return false;
    if (output->request->skips_existing &&
        leader_says(output, leads(output) && passes_over(output))) {
        output->figures.status = OUTPUT_SKIPPED;
        return true;
    }
    return output->missing ? inputs_refuse_unmade(output->missing, error)
                           : open_inputs(output, error);
}

double output_bytes(const Output *output) {
    const Graph *graph = &output->inputs.graph;
    double bytes = 0;
    for (int i = 0; i < graph->node_count; i++) {
        const Node *node = &graph->nodes[i];
        if (node_is_whole_dataset(node) || node == graph_output(graph))
            bytes += node_bytes(node);
    }
    return bytes;
}

static ArraySpec array_spec(const Output *output, const MetadataSpec *metadata) {
    return (ArraySpec){.dataset = dataset_of(output),
                       .shape = output->figures.shape,
                       .type = output->figures.type,
                       .storage = output->inputs.graph.storage,
                       .metadata = metadata};
}

static OutputSpec output_spec(const Output *output, const ArraySpec *array) {
    const OutputSettings *settings = settings_of(output);
    return (OutputSpec){.format = &format_hdf5,
                        .file = settings->file,
                        .arrays = array,
                        .array_count = 1,
                        .io = settings->io,
                        .hints = settings->hints,
                        .hint_count = settings->hint_count,
                        .overwrite = output->request->overwrite,
                        .scratch_folder = job_run_settings(output->job)->scratch,
                        .job_fingerprint = job_fingerprint(output->job),
                        .input_fingerprint = inputs_fingerprint(&output->inputs)};
}

static bool drop_caches(const Output *output, Error *error) {
    bool is_first_on_node = output->ranks->size == 1 || output->engine->world->node.rank == 0;
    if (!job_run_settings(output->job)->drops_cache || !is_first_on_node)
        return true;
    for (size_t i = 0; i < output->inputs.reader_count; i++)
        if (!reader_drop_cache(output->inputs.readers[i], error))
            return false;
    return true;
}

// Under the writer's lock. A lone run removes a batch's receipt, which would now mislead.
static bool update_receipt(const Output *output, Error *error) {
    const char *file = settings_of(output)->file;
    if (!leads(output))
        return true;
    if (!output->in_batch)
        return receipt_remove(file, error);
    Work work = work_of(output);
    return receipt_begin(file, work_fingerprint(&work), error);
}

static bool plan_and_run(Output *output, OutputWriter *writer, Error *error) {
    Engine *engine = output->engine;
    if (!engine_settle(engine, error))
        return false;
    Resources resources =
        engine_resources(engine, job_run_settings(output->job), output->ranks->size);
    Plan plan = {0};
    bool ok = plan_make(&output->inputs.graph, &resources, &plan, error) &&
              update_receipt(output, error) && drop_caches(output, error);
    engine_print_warnings(engine);
    engine_end_startup(engine, output->request->began);

    bool shows_progress =
        leads(output) && !engine->is_quiet && output->ranks == &engine->world->all;
    PassesSetting setting = {.engine = engine,
                             .ranks = output->ranks,
                             .inputs = &output->inputs,
                             .plan = &plan,
                             .resources = &resources,
                             .output = writer,
                             .label = shows_progress ? settings_of(output)->file : NULL};
    output->figures.passes = plan.pass_count;
    ok = ranks_agree(output->ranks, ok, error) && passes_run(&setting, &output->figures, error);
    plan_free(&plan);
    return ok;
}

static bool commit(Output *output, OutputWriter *writer, Error *error) {
    bool unchanged = true;
    for (size_t i = 0; unchanged && leads(output) && i < output->inputs.reader_count; i++)
        unchanged = reader_check_unchanged(output->inputs.readers[i], error);
    if (!ranks_agree(output->ranks, unchanged, error))
        return false;

    Engine *engine = output->engine;
    OutputFigures *figures = &output->figures;
    double began = clock_seconds();
    uint64_t range = engine->device.backend->range_begin("commit");
    bool ok = output_writer_commit(writer, &figures->losses, &figures->bytes_read,
                                   &figures->bytes_written, error);
    engine->device.backend->range_end(range);
    engine_account(engine, PHASE_COMMIT, clock_seconds() - began, figures->bytes_written);
    return ok;
}

static void sum_bytes(Output *output, const RankRecord *before) {
    OutputFigures *figures = &output->figures;
    const int64_t *now = output->engine->record.bytes;
    int64_t sums[] = {figures->bytes_read + now[PHASE_READ] - before->bytes[PHASE_READ],
                      figures->bytes_written + now[PHASE_WRITE] - before->bytes[PHASE_WRITE]};
    mpi_check(MPI_Allreduce(MPI_IN_PLACE, sums, COUNT_OF(sums), MPI_INT64_T, MPI_SUM,
                            output->ranks->comm),
              "summing counts");
    figures->bytes_read = sums[0];
    figures->bytes_written = sums[1];
}

static bool write_file(Output *output, const OutputSpec *spec, Error *error) {
    Engine *engine = output->engine;
    OutputWriter *writer =
        output_writer_open(spec, output->ranks, &engine->workers, &engine->warnings, error);
    if (!writer)
        return false;
    const RankRecord before = engine->record;
    output->figures.io = writer_io(output_writer_array(writer, 0));
    bool ok = plan_and_run(output, writer, error) && commit(output, writer, error);
    if (error->status == STATUS_STOPPED && writer_is_collective(output_writer_array(writer, 0)) &&
        spec->arrays[0].storage.chunked)
        warnings_add(&engine->warnings,
                     "'%s' will start again, since uncompressed chunks with io = \"collective\" "
                     "cannot be continued; set output.io to \"auto\"",
                     spec->file);
    sum_bytes(output, &before);
    double began = clock_seconds();
    output_writer_close(writer);
    engine_account(engine, PHASE_COMMIT, clock_seconds() - began, 0);
    return ok;
}

static const char *losses_advice(const Losses *losses, DType type, bool has_mark) {
    if (losses->saturated > 0)
        return "values out of range are stored as the type's limits, and NaN as output.missing or "
               "0; a wider output.dtype or a rescale step would keep them";
    if (has_mark)
        return "NaN is stored as output.missing";
    return dtype_is_float(type) ? "they are stored as NaN or infinity"
                                : "NaN is stored as 0, and infinity as the type's limits; set "
                                  "output.missing or a float output.dtype to tell them from data";
}

static void warn_of_losses(const Output *output) {
    const Losses *losses = &output->figures.losses;
    DType type = output->figures.type;
    if (losses->saturated == 0 && losses->non_finite == 0)
        return;
    const char *advice = losses_advice(losses, type, settings_of(output)->missing != NULL);
    warnings_add(&output->engine->warnings,
                 "%s: %" PRId64 " saturated and %" PRId64 " non-finite voxels in %s: %s",
                 settings_of(output)->file, losses->saturated, losses->non_finite, dtype_name(type),
                 advice);
}

// The file is whole, so a failure here is only a warning: at worst a later run makes it again.
static void add_to_receipt(const Output *output, ReceiptPart part, const char *file) {
    Error trouble = {0};
    if (output->in_batch && !receipt_add(settings_of(output)->file, part, file, &trouble))
        warnings_add(&output->engine->warnings,
                     "'%s' is whole, but its receipt does not say so: %s", file, trouble.message);
}

static bool write_preview(const Output *output, Error *error) {
    const OutputSettings *settings = settings_of(output);
    if (!settings->preview)
        return true;
    if (!preview_write(output->engine->world->reading, settings->file, dataset_of(output),
                       settings->preview, &output->engine->workers, error))
        return false;
    add_to_receipt(output, RECEIPT_PREVIEW, settings->preview);
    return true;
}

static bool write_all(Output *output, Error *error) {
    Arena arena = {0};
    MetadataSpec metadata;
    ArraySpec array = array_spec(output, &metadata);
    OutputSpec spec = output_spec(output, &array);
    bool ok = preflight_metadata(output->job, &output->inputs.graph, &arena, &metadata, error) &&
              engine_set_threads(output->engine, job_run_settings(output->job), error);
    ok = ranks_agree(output->ranks, ok, error) && write_file(output, &spec, error);
    arena_free(&arena);
    if (!ok)
        return false;
    output->is_made = true;
    if (leads(output)) {
        add_to_receipt(output, RECEIPT_OUTPUT, spec.file);
        warn_of_losses(output);
    }
    return ranks_agree(output->ranks, !leads(output) || write_preview(output, error), error);
}

// The run that made the output may have ended before its preview.
static bool catch_up_preview(const Output *output, Error *error) {
    const OutputSettings *settings = settings_of(output);
    if (!settings->preview || receipt_lists(settings->file, RECEIPT_PREVIEW, settings->preview))
        return true;
    return engine_set_threads(output->engine, job_run_settings(output->job), error) &&
           write_preview(output, error);
}

bool output_make(Output *output, Error *error) {
    if (!output->inputs_are_open)
        return true; // It is skipped.
    if (output->is_made) {
        bool ok =
            ranks_agree(output->ranks, !leads(output) || catch_up_preview(output, error), error);
        output->figures.status = ok ? OUTPUT_SKIPPED : OUTPUT_FAILED;
        return ok;
    }
    bool ok = write_all(output, error);
    output->figures.status = ok                                ? OUTPUT_DONE
                             : error->status == STATUS_STOPPED ? OUTPUT_STOPPED
                                                               : OUTPUT_FAILED;
    output->figures.seconds = clock_seconds() - output->began;
    return ok;
}

void output_close(Output *output) {
    inputs_close(&output->inputs);
    job_free(output->job);
    engine_print_warnings(output->engine);
}
