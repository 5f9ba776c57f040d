// The library's calls that use files: volproc_run(), volproc_plan() and volproc_info().
#include "core/clock.h"
#include "io/formats/registry.h"
#include "src/batch/run.h"
#include "src/describe/contents.h"
#include "src/describe/forecast_job.h"
#include "src/library/added_steps.h"
#include "src/process/environment.h"
#include "src/process/mpi_life.h"
#include "src/report/json_parts.h"
#include "src/report/report.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const VolprocJob *job;
    int ranks; // For a plan.
    const char *name;
    FunctionFinder functions;
} JobCall;

// The request points into the call.
static bool make_request(VolprocSession *session, JobCall *call, Request *request) {
    const VolprocJob *job = call->job;
    call->name = job->file ? job->file : "job";
    call->functions = added_steps_finder(session);
    *request = (Request){.job_files = &call->name,
                         .job_count = 1,
                         .job_text = job->text,
                         .functions = &call->functions,
                         .sets = job->sets,
                         .set_count = job->set_count,
                         .overwrite = job->overwrite,
                         .skips_existing = job->skip_existing,
                         .shard_count = 1,
                         .began = clock_seconds()};
    return job->file || job->text ||
           error_refuse(&session->error, "no job was given; set its file or its text");
}

void volproc_set_comm(VolprocSession *session, int comm) {
    session->has_comm = true;
    session->comm = comm;
}

static bool check_thread(Error *error) {
    int provided = 0, is_main = 0;
    return (MPI_Query_thread(&provided) == MPI_SUCCESS &&
            MPI_Is_thread_main(&is_main) == MPI_SUCCESS &&
            (is_main || provided >= MPI_THREAD_SERIALIZED)) ||
           error_refuse(error, "MPI may be used only by the thread that started it; run the job "
                               "there, or start MPI with MPI_THREAD_SERIALIZED");
}

static bool find_comm(const VolprocSession *session, MPI_Comm *comm, Error *error) {
    if (!mpi_life_start_unless_running(error) || !check_thread(error))
        return false;
    if (!session->has_comm)
        return mpi_life_find_world(comm, error);
    *comm = MPI_Comm_f2c(session->comm);
    return *comm != MPI_COMM_NULL ||
           error_refuse(error, "the communicator is MPI_COMM_NULL; run the job only on its ranks");
}

// Collective. Gives all ranks the report that rank 0 has, if it has one.
static bool share_report(VolprocSession *session, const Ranks *all, const Results *results) {
    Message text = {0};
    if (results->has_report &&
        session_set_json(session, report_json(&results->report), REPORT_DIGITS))
        message_add_text(&text, session->json);
    Error error = {0};
    bool ok = message_broadcast(&text, all, &error);
    if (ok && all->rank > 0 && text.size > 0 && (session->json = memory_new(text.size, 1, &error)))
        memcpy(session->json, text.data, text.size);
    message_free(&text);
    return error.status == STATUS_DONE || error_fail(&session->error, "%s", error.message);
}

static void run_in_context(VolprocSession *session, Context *context, const Request *request) {
    Error *error = &session->error;
    Results results;
    (void)run_request(context, request, &results, error);
    if (results.has_report)
        (void)results_check(&results, error);
    (void)share_report(session, &context->ranks.all, &results);
    results_free(&results);
    (void)ranks_agree(&context->ranks.all, error->status == STATUS_DONE, error);
}

static void run_job(VolprocSession *session, void *call) {
    Request request;
    MPI_Comm comm;
    if (!make_request(session, call, &request) || !find_comm(session, &comm, &session->error))
        return;
    ContextSettings settings = {session->callbacks, .heeds_locks = environment_heeds_locks()};
    Context context;
    if (context_start(&context, comm, &settings, &session->error))
        run_in_context(session, &context, &request);
    (void)context_end(&context, &session->error);
}

VolprocStatus volproc_run(VolprocSession *session, const VolprocJob *job) {
    return session_call_with_files(session, run_job, &(JobCall){.job = job});
}

static ReadContext *start_reading(Error *error) {
    return read_context_new(format_of_input, environment_heeds_locks(), error);
}

static bool keep_forecast(void *session, const Forecast *forecast, Error *error) {
    (void)error; // It is the session's.
    return session_set_json(session, forecast_json(forecast), PRINTED_DIGITS);
}

static void plan_job(VolprocSession *session, void *arguments) {
    JobCall *call = arguments;
    Request request;
    ForecastSettings settings = {.ranks = call->ranks,
                                 .callbacks = &session->callbacks,
                                 .show = keep_forecast,
                                 .user = session};
    ReadContext *reading =
        make_request(session, call, &request) ? start_reading(&session->error) : NULL;
    if (reading)
        (void)forecast_job(reading, &request, &settings, &session->error);
    read_context_free(reading);
}

VolprocStatus volproc_plan(VolprocSession *session, const VolprocJob *job, int ranks) {
    return session_call_with_files(session, plan_job, &(JobCall){.job = job, .ranks = ranks});
}

static void describe_file(VolprocSession *session, void *path) {
    ReadContext *reading = start_reading(&session->error);
    FileContents contents = {.path = path};
    Warnings warnings = {.callbacks = &session->callbacks};
    if (reading && contents_find(reading, &contents, true, &warnings, &session->error))
        (void)session_set_json(session, contents_json(&contents), PRINTED_DIGITS);
    warnings_flush(&warnings);
    listing_free(&contents.listing);
    read_context_free(reading);
}

VolprocStatus volproc_info(VolprocSession *session, const char *path) {
    return session_call_with_files(session, describe_file, (void *)path);
}
