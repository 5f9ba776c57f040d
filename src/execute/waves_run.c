#include "src/execute/waves_run.h"

#include "core/hash.h"
#include "io/formats/registry.h"
#include "src/execute/wave_totals.h"
#include "src/plan/waves.h"

// The two files of running totals come first.
enum { WAVE_FILE = 2, FILES_A_NODE };
_Static_assert(2 + FILES_A_NODE <= SCRATCH_NUMBERS_A_NODE, "the next array's numbers are free");

static Graph *graph_of(const WavesRun *run) {
    return run->settings->graph;
}

static Node *node_of(const WavesRun *run) {
    return &graph_of(run)->nodes[pass_root(run->pass)];
}

static int64_t node_length(const WavesRun *run) {
    return run->pass->whole.count[run->pass->waves.axis];
}

// Opens one of the node's files, to hold what comes of its indices from `first` up to `end`. Their
// numbers follow all serials.
static Writer *open_file(const WavesRun *run, int file, const Shape *shape, int64_t first,
                         int64_t end, Error *error) {
    int number = 2 * (graph_of(run)->node_count + 1) + FILES_A_NODE * pass_root(run->pass) + file;
    int64_t words[] = {node_of(run)->serial, run->progress.stage_count, first, end};
    ScratchSpec spec = {&format_raw, number, *shape, node_of(run)->type, HASH_START};
    for (int i = 0; i < COUNT_OF(words); i++)
        spec.contents = hash_word(spec.contents, (uint64_t)words[i]);
    Writer *writer = output_writer_open_scratch(run->settings->output, &spec, error);
    context_flush_warnings(run->settings->context);
    return writer;
}

static Writer *open_totals(const WavesRun *run, const WaveProgress *progress, Error *error) {
    Shape shape = waves_totals_shape(graph_of(run), run->pass);
    return open_file(run, (int)(progress->wave % 2), &shape, 0, progress->first, error);
}

static bool read_back(const WavesRun *run, const Writer *writer, const Shape *shape,
                      Reader **reader, Error *error) {
    Context *context = run->settings->context;
    ReadRequest request = {{.file = writer_path(writer)}, &format_raw, *shape, node_of(run)->type};
    reader_close(*reader);
    *reader = reader_open(context->reading, &request, &context->warnings, error);
    return ranks_agree(run->settings->ranks, *reader != NULL, error);
}

// The plan has no length for a wave if it would have stored the node whole.
static int64_t wave_length(const WavesRun *run) {
    return run->pass->waves.length > 0 ? run->pass->waves.length : node_length(run);
}

// The progress once the wave in work is added.
static WaveProgress progress_after(const WavesRun *run) {
    int64_t first = run->progress.end;
    return (WaveProgress){run->progress.stage_count, run->progress.wave + 1, first,
                          min_i64(first + wave_length(run), node_length(run))};
}

// The note has the number of the node, which as a stage without ops has no percentiles.
static bool save_progress(const WavesRun *run, Error *error) {
    return output_writer_save_note(run->settings->output, node_of(run)->serial, &run->progress,
                                   sizeof run->progress, error);
}

static bool begin_afresh(WavesRun *run, Error *error) {
    run->progress = (WaveProgress){.stage_count = run->pass->waves.stage_count};
    run->progress = progress_after(run);
    return save_progress(run, error);
}

// The running totals may be gone, if they lay on a disk that is cleared between jobs.
static bool resume_totals(WavesRun *run, Error *error) {
    Shape shape = waves_totals_shape(graph_of(run), run->pass);
    Writer *writer = open_totals(run, &run->progress, error);
    if (!writer)
        return false;
    bool is_whole = resumed_voxels(writer_resumed(writer)) == extent_voxels(shape.length);
    if (!is_whole)
        warnings_add(&run->settings->context->warnings,
                     "'%s' has lost the running totals of a reduction; it is begun again",
                     writer_path(writer));
    bool ok =
        is_whole ? read_back(run, writer, &shape, &run->totals, error) : begin_afresh(run, error);
    writer_close(writer);
    return ok;
}

bool waves_open(WavesRun *run, const PassesSettings *settings, const Pass *pass, Error *error) {
    *run = (WavesRun){.settings = settings, .pass = pass};
    if (pass->waves.stage_count == 0)
        return true;
    int serial = node_of(run)->serial;
    bool found = false, is_begun_whole = false;
    if (!output_writer_load_note(settings->output, serial, &run->progress, sizeof run->progress,
                                 &found, error) ||
        !output_writer_has_scratch(settings->output, serial, &is_begun_whole, error))
        return false;
    found = found && run->progress.stage_count == pass->waves.stage_count;
    run->is_in_waves = found || (pass->waves.length > 0 && !is_begun_whole);
    if (!found)
        return !run->is_in_waves || begin_afresh(run, error);
    return run->progress.first == 0 || resume_totals(run, error);
}

bool waves_remain(const WavesRun *run) {
    return run->progress.first < node_length(run);
}

// The pass, cut to this length along the reduced axis.
static Pass pass_shortened(const Pass *pass, int64_t length) {
    Pass shorter = *pass;
    shorter.whole.count[pass->waves.axis] = length;
    shorter.block_count = length > 0 ? box_tile_count(&shorter.whole, shorter.block) : 0;
    return shorter;
}

int64_t waves_blocks_done(const WavesRun *run) {
    return pass_shortened(run->pass, run->progress.first).block_count;
}

static Shape wave_shape(const WavesRun *run) {
    Shape shape = node_of(run)->shape;
    shape.length[run->pass->waves.axis] = run->progress.end - run->progress.first;
    return shape;
}

bool waves_begin_wave(WavesRun *run, Error *error) {
    const WaveProgress *at = &run->progress;
    Shape shape = wave_shape(run);
    node_of(run)->stage.placement.offset[run->pass->waves.axis] = at->first;
    run->wave = pass_shortened(run->pass, at->end - at->first);
    run->shares = (WaveShares){(double)at->first / (double)node_length(run),
                               (double)at->end / (double)node_length(run)};
    run->writer = open_file(run, WAVE_FILE, &shape, at->first, at->end, error);
    return run->writer != NULL;
}

bool waves_end_wave(WavesRun *run, Error *error) {
    WaveProgress next = progress_after(run);
    Shape shape = wave_shape(run), totals_shape = waves_totals_shape(graph_of(run), run->pass);
    WaveAddition addition = {.settings = run->settings,
                             .pass = run->pass,
                             .first = run->progress.first,
                             .end = run->progress.end,
                             .old_totals = run->totals,
                             .new_totals = open_totals(run, &next, error)};
    bool ok = addition.new_totals && read_back(run, run->writer, &shape, &addition.wave, error) &&
              wave_totals_add(&addition, error) &&
              read_back(run, addition.new_totals, &totals_shape, &run->totals, error);
    reader_close(addition.wave);
    writer_close(addition.new_totals);
    writer_close(run->writer);
    run->writer = NULL;
    run->progress = next;
    return ok && save_progress(run, error);
}

Reader *waves_finish(WavesRun *run) {
    const Waves *waves = &run->pass->waves;
    int64_t results = waves_result_count(graph_of(run), waves);
    for (int i = 0; i < waves->stage_count; i++) {
        Stage *stage = &graph_of(run)->nodes[waves->stages[i]].stage;
        stage->recipe.reduce.factor[waves->axis] = 1;
        stage->source_shape.length[waves->axis] = results;
    }
    Reader *reader = run->totals;
    run->totals = NULL;
    return reader;
}

void waves_close(WavesRun *run) {
    reader_close(run->totals);
    writer_close(run->writer);
}
