#include "src/describe/forecast_job.h"

#include "kernels/backend.h"
#include "src/batch/survey.h"
#include "src/execute/inputs.h"
#include "src/execute/machine.h"
#include "src/execute/preflight.h"
#include "src/steps/step.h"

#include <inttypes.h>

enum { USUAL_NODE_RANKS = 8 };

// A card's memory is assumed, since asking would start CUDA, and the job may be meant for another
// machine anyway.
#define ASSUMED_CARD_BYTES (INT64_C(16) << 30)

// One input of the job, planned.
typedef struct {
    Job *job;
    Inputs inputs;
    Plan plan; // Of its first dataset.
    Temporaries temporaries;
} PlannedInput;

static bool input_plan(PlannedInput *input, const Resources *resources, Error *error) {
    const Graph *graph = &input->inputs.graph;
    bool ok = plan_make(graph, resources, &input->plan, error);
    plan_add_temporaries(&input->plan, resources->ranks, &input->temporaries);
    while (ok && (graph = graph_next_input(graph))) {
        Plan plan;
        if (!(ok = plan_make(graph, resources, &plan, error)))
            error_prefix(error, "%s: ", graph->name);
        plan_add_temporaries(&plan, resources->ranks, &input->temporaries);
        plan_free(&plan);
    }
    return ok;
}

static bool input_open(PlannedInput *input, ReadContext *reading, const Job *batch,
                       const char *file, const Resources *resources, Warnings *warnings,
                       Error *error) {
    *input = (PlannedInput){.job = job_for_input(batch, file, error)};
    return input->job && inputs_open(reading, input->job, &input->inputs, warnings, error) &&
           preflight_output(input->job, &input->inputs, error) &&
           input_plan(input, resources, error);
}

static void input_close(PlannedInput *input) {
    plan_free(&input->plan);
    inputs_close(&input->inputs);
    job_free(input->job);
}

static void input_count(const PlannedInput *input, Forecast *forecast) {
    forecast_add(forecast, &input->inputs.graph, &input->temporaries,
                 job_output_settings(input->job));
}

static Resources assume_resources(const RunSettings *run, int ranks, int node_ranks) {
    bool on_device = run->backend == BACKEND_CUDA || machine_simulates_gpu() ||
                     (run->backend == BACKEND_AUTO && backend_cuda() && machine_gpus() > 0);
    int64_t device_bytes =
        run->device_memory ? run->device_memory : machine_device_budget(ASSUMED_CARD_BYTES, 1);
    return (Resources){
        .ranks = ranks,
        .threads = run->threads ? run->threads : (int)max_i64(1, machine_cores() / node_ranks),
        .on_device = on_device,
        .codecs = machine_codec_choice(),
        .host_bytes = run->host_memory ? run->host_memory : machine_host_budget(node_ranks),
        .device_bytes = on_device ? device_bytes : 0};
}

// Plans every input of a batch, and logs why each bad one fails, so that all can be mended at
// once.
static bool check_batch(ReadContext *reading, const Job *job, const PlannedOutput *outputs,
                        Forecast *forecast, Warnings *warnings, Error *error) {
    int64_t bad = 0;
    for (int64_t i = 0; i < forecast->input_count; i++) {
        PlannedInput input;
        Error fault = {0};
        if (input_open(&input, reading, job, outputs[i].input, &forecast->resources, warnings,
                       &fault)) {
            input_count(&input, forecast);
        } else {
            error_prefix(&fault, "%s: ", outputs[i].input);
            callbacks_log(warnings->callbacks, LOG_ERROR, fault.message);
            bad++;
        }
        input_close(&input);
    }
    return bad == 0 || error_refuse(error,
                                    "%" PRId64 " of the batch's %" PRId64 " inputs would fail; a "
                                    "run would go on past them",
                                    bad, forecast->input_count);
}

static bool show_input(const PlannedInput *input, Forecast forecast,
                       const ForecastSettings *settings, Error *error) {
    forecast.graph = &input->inputs.graph;
    forecast.plan = &input->plan;
    forecast.output = job_output_settings(input->job)->file;
    if (forecast.input_count == 1)
        input_count(input, &forecast);
    return settings->show(settings->user, &forecast, error);
}

static bool show_job(ReadContext *reading, Job *job, Forecast *forecast,
                     const ForecastSettings *settings, Error *error) {
    const Request request = {.job_files = &forecast->job, .job_count = 1, .shard_count = 1};
    FileUse file_use = {0};
    Warnings warnings = {.callbacks = settings->callbacks};
    PlannedInput first = {0};
    bool ok = survey_files(&job, &request, reading, &file_use, error);
    const PlannedOutput *outputs = file_use.outputs;
    forecast->input_count = file_use.output_count;
    ok = ok &&
         (forecast->input_count == 1 ||
          check_batch(reading, job, outputs, forecast, &warnings, error)) &&
         input_open(&first, reading, job, outputs[0].input, &forecast->resources, &warnings,
                    error) &&
         show_input(&first, *forecast, settings, error);
    input_close(&first);
    file_use_free(&file_use);
    warnings_flush(&warnings);
    return ok;
}

bool forecast_job(ReadContext *reading, const Request *request, const ForecastSettings *settings,
                  Error *error) {
    int ranks = settings->ranks;
    if (ranks < 1 || ranks > MAX_FORECAST_RANKS)
        return error_refuse(error, "a plan is for 1 to %d ranks, not %d", MAX_FORECAST_RANKS,
                            ranks);
    int node_ranks =
        settings->node_ranks ? settings->node_ranks : (int)min_i64(ranks, USUAL_NODE_RANKS);
    const char *name = request->job_files[0];
    Arena arena = {0};
    size_t length = 0;
    const char *text = request_job_text(request, name, &arena, &length, error);
    Job *job =
        text ? job_parse(name, text, length, request->sets, request->set_count, step_check, error)
             : NULL;
    bool ok = job && job_bind_functions(job, request->functions, error);
    if (ok) {
        Forecast forecast = {.job = name,
                             .resources =
                                 assume_resources(job_run_settings(job), ranks, node_ranks),
                             .node_ranks = node_ranks};
        ok = show_job(reading, job, &forecast, settings, error);
    }
    job_free(job);
    arena_free(&arena);
    return ok;
}
