#include "src/execute/output.h"

#include "core/clock.h"
#include "io/array/findings.h"
#include "io/array/folder_ranges.h"
#include "io/file/input_files.h"
#include "io/formats/registry.h"
#include "src/execute/array_specs.h"
#include "src/execute/arrays.h"
#include "src/execute/call.h"
#include "src/execute/losses.h"
#include "src/execute/preflight.h"
#include "src/report/preview.h"

static bool is_first_rank(const Output *output) {
    return output->ranks->rank == 0;
}

static const OutputSettings *settings_of(const Output *output) {
    return job_output_settings(output->job);
}

Output output_new(Context *context, const Ranks *ranks, const Job *job) {
    return (Output){.context = context,
                    .ranks = ranks,
                    .job = job,
                    .figures = {.status = OUTPUT_FAILED, .input_shape.rank = -1, .shape.rank = -1}};
}

const char *output_dataset(const Output *output) {
    return array_specs_first_name(output->job, &output->inputs.graph);
}

static bool check_same_inputs(const Output *output, Error *error) {
    uint64_t mine = inputs_fingerprint(&output->inputs), of_first_rank = mine;
    ranks_broadcast(output->ranks, &of_first_rank, sizeof of_first_rank, "comparing inputs");
    if (mine != of_first_rank)
        (void)error_refuse(
            error,
            "ranks see different versions of '%s' or of its operands; wait until they "
            "are written, and keep them on a file system that all nodes share",
            output->inputs.graph.datasets[0]->file);
    return ranks_agree(output->ranks, mine == of_first_rank, error);
}

bool output_open_inputs(Output *output, Error *error) {
    Context *context = output->context;
    Findings findings = {.ranks = output->ranks};
    context->reading->findings = &findings;
    bool ok =
        inputs_open(context->reading, output->job, &output->inputs, &context->warnings, error);
    context->reading->findings = NULL;
    ok = findings_finish(&findings, error) && ok;
    return ranks_agree(output->ranks, ok, error) && check_same_inputs(output, error);
}

bool output_check(Output *output, Error *error) {
    bool ok =
        !is_first_rank(output) || preflight_paths(settings_of(output), &output->inputs, error);
    if (!ranks_agree(output->ranks, ok, error))
        return false;
    const Graph *graph = &output->inputs.graph;
    output->figures.input_shape = graph->datasets[0]->shape;
    output->figures.shape = graph_output(graph)->shape;
    output->figures.type = graph_output(graph)->type;
    output->figures.arrays = graph_array_count(graph);
    return true;
}

double output_bytes(const Output *output) {
    double bytes = 0;
    for (const Graph *graph = &output->inputs.graph; graph; graph = graph_next_input(graph))
        for (int i = 0; i < graph->node_count; i++) {
            const Node *node = &graph->nodes[i];
            if (node_is_whole_dataset(node) || node == graph_output(graph))
                bytes += node_bytes(node);
        }
    return bytes;
}

static OutputSpec output_spec(const Output *output, const ArraySpec *arrays,
                              const WriteOptions *options) {
    const OutputSettings *settings = settings_of(output);
    return (OutputSpec){.format = format_of_output(settings->format),
                        .file = settings->file,
                        .slice_name = settings->slice_name,
                        .arrays = arrays,
                        .array_count = graph_array_count(&output->inputs.graph),
                        .io = settings->io,
                        .hints = settings->hints,
                        .hint_count = settings->hint_count,
                        .overwrite = options->overwrite,
                        .once_whole = options->once_whole,
                        .user = options->user,
                        .scratch_folder = job_run_settings(output->job)->scratch,
                        .job_fingerprint = job_fingerprint(output->job),
                        .hdf5_job_fingerprint = job_fingerprint_as_hdf5(output->job),
                        .input_fingerprint = inputs_fingerprint(&output->inputs)};
}

// Evicts the inputs from the page cache if the job asks for it, so that a benchmark reads from the
// disk. Where ranks share the output, one does it for each node.
static bool drop_caches(const Output *output, Error *error) {
    bool is_first_on_node = output->ranks->size == 1 || output->context->ranks.node.rank == 0;
    if (job_run_settings(output->job)->cache != CACHE_DROP || !is_first_on_node)
        return true;
    for (size_t i = 0; i < output->inputs.reader_count; i++)
        if (!reader_drop_cache(output->inputs.readers[i], error))
            return false;
    return true;
}

static Caching caching_of(const Output *output, const Plan *plan, const WriteOptions *options) {
    return (Caching){.plan = plan,
                     .fills_cache = job_run_settings(output->job)->cache == CACHE_FILL,
                     .input_is_reread = options->jobs_follow,
                     .operands_are_reread = options->in_batch,
                     .output_is_reread = options->jobs_follow || settings_of(output)->preview};
}

static bool plan_and_run(Output *output, OutputWriter *writer, const WriteOptions *options,
                         Error *error) {
    Context *context = output->context;
    if (!context_choose_backend(context, error))
        return false;
    Resources resources =
        context_resources(context, job_run_settings(output->job), output->ranks->size);
    Plan plan = {0};
    bool ok = calls_check_backend(&output->inputs.graph, resources.on_device, error) &&
              plan_make(&output->inputs.graph, &resources, &plan, error) &&
              (!is_first_rank(output) || options->once_locked(options->user, error)) &&
              drop_caches(output, error);
    context_flush_warnings(context);
    context_end_startup(context);

    bool shows_progress = is_first_rank(output) && output->ranks == &context->ranks.all;
    PassesSettings passes = {.context = context,
                             .ranks = output->ranks,
                             .graph = &output->inputs.graph,
                             .readers = output->inputs.readers,
                             .plan = &plan,
                             .resources = &resources,
                             .output = writer,
                             .caching = caching_of(output, &plan, options),
                             .label = shows_progress ? settings_of(output)->file : NULL};
    ok = ranks_agree(output->ranks, ok, error) && arrays_run(&passes, &output->figures, error);
    plan_free(&plan);
    return ok;
}

// Collective. Publishes the output, unless an input has changed while it was being read.
static bool commit(Output *output, OutputWriter *writer, Error *error) {
    bool unchanged = true;
    for (size_t i = 0; unchanged && is_first_rank(output) && i < output->inputs.reader_count; i++)
        unchanged = reader_check_unchanged(output->inputs.readers[i], error);
    if (!ranks_agree(output->ranks, unchanged, error))
        return false;

    Context *context = output->context;
    OutputFigures *figures = &output->figures;
    double began = clock_seconds();
    uint64_t range = context->device.backend->range_begin("commit");
    bool ok = output_writer_commit(writer, &figures->losses, &figures->bytes_read,
                                   &figures->bytes_written, error);
    context->device.backend->range_end(range);
    context_account(context, PHASE_COMMIT, clock_seconds() - began, figures->bytes_written);
    return ok;
}

// Collective. The rank's record covers all outputs so far, so this output's bytes are what it has
// gained since `before`.
static void sum_bytes(Output *output, const RankRecord *before) {
    OutputFigures *figures = &output->figures;
    const int64_t *now = output->context->record.bytes;
    int64_t sums[] = {figures->bytes_read + now[PHASE_READ] - before->bytes[PHASE_READ],
                      figures->bytes_written + now[PHASE_WRITE] - before->bytes[PHASE_WRITE]};
    ranks_combine(output->ranks, sums, COUNT_OF(sums), MPI_SUM, "summing counts");
    figures->bytes_read = sums[0];
    figures->bytes_written = sums[1];
}

// Collective. The same for the chunks that were decoded and encoded.
static void sum_coded_chunks(Output *output, const RankRecord *before) {
    CodedChunks *sums = &output->figures.coded;
    *sums = output->context->record.coded;
    for (int direction = 0; direction < CODING_DIRECTIONS; direction++)
        for (int site = 0; site < CODEC_SITES; site++) {
            sums->of[direction][site].chunks -= before->coded.of[direction][site].chunks;
            sums->of[direction][site].bytes -= before->coded.of[direction][site].bytes;
        }
    ranks_combine(output->ranks, &sums->of[0][0].chunks, sizeof *sums / (sizeof(int64_t)), MPI_SUM,
                  "summing counts");
}

static bool write_file(Output *output, const OutputSpec *spec, const WriteOptions *options,
                       Error *error) {
    Context *context = output->context;
    OutputWriter *writer =
        output_writer_open(spec, output->ranks, &context->workers, &context->warnings, error);
    if (!writer)
        return false;
    const RankRecord before = context->record;
    output->figures.io = writer_io(output_writer_array(writer));
    bool ok = plan_and_run(output, writer, options, error) &&
              folder_record_ranges(spec, output->ranks, error) && commit(output, writer, error);
    if (error->status == STATUS_STOPPED && output->figures.io == IO_COLLECTIVE &&
        spec->arrays[0].storage.chunked)
        warnings_add(&context->warnings,
                     "'%s' will start again, since uncompressed chunks with io = \"collective\" "
                     "cannot be continued; set output.io to \"auto\"",
                     spec->file);
    if (!ok && error->voids_work)
        output_writer_abandon(writer);
    else if (!ok && !options->overwrite)
        file_advise_overwrite(error);
    sum_bytes(output, &before);
    sum_coded_chunks(output, &before);
    double began = clock_seconds();
    output_writer_close(writer);
    context_account(context, PHASE_COMMIT, clock_seconds() - began, 0);
    return ok;
}

bool output_write(Output *output, const WriteOptions *options, Error *error) {
    Arena arena = {0};
    const ArraySpec *arrays = array_specs_make(output->job, &output->inputs.graph, &arena, error);
    OutputSpec spec = output_spec(output, arrays, options);
    bool ok = arrays && context_set_threads(output->context, job_run_settings(output->job), error);
    ok = ranks_agree(output->ranks, ok, error) && write_file(output, &spec, options, error);
    arena_free(&arena);
    if (ok && is_first_rank(output))
        losses_warn(&output->figures.losses, output->figures.type, settings_of(output),
                    &output->context->warnings);
    return ok;
}

bool output_write_preview(const Output *output, Error *error) {
    Context *context = output->context;
    const OutputSettings *settings = settings_of(output);
    ReadRequest request = {.name = {.file = settings->file, .dataset = output_dataset(output)}};
    if (settings->format == FORMAT_RAW) {
        // A single number is read as a list of one, since a stated shape needs an axis.
        request.name.stated =
            (StatedLayout){.type = output->figures.type, .shape = output->figures.shape};
        request.name.stated.shape.rank += output->figures.shape.rank == 0;
        request.format = &format_raw_input;
    }
    return context_set_threads(context, job_run_settings(output->job), error) &&
           preview_write(context->reading, &request, settings->preview, &context->workers, error);
}

void output_close(Output *output) {
    inputs_close(&output->inputs);
    context_flush_warnings(output->context);
}
