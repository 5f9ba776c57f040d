// The library's calls that use files: volproc_run(), volproc_plan() and volproc_info().
#include "core/clock.h"
#include "core/hash.h"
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

static uint64_t hash_text(uint64_t hash, const char *text) {
    return text ? hash_add(hash, text, strlen(text) + 1) : hash_word(hash, 0);
}

// Collective. All ranks run rank 0's job, so a rank that gave another would be told that its own
// was done.
static bool check_same_job(const VolprocJob *job, const Ranks *all, Error *error) {
    uint64_t own = hash_text(hash_text(HASH_START, job->file), job->text);
    own = hash_word(hash_word(own, job->overwrite), job->skip_existing);
    for (int i = 0; i < job->set_count; i++)
        own = hash_text(own, job->sets[i]);
    uint64_t first = own;
    ranks_broadcast(all, &first, sizeof first, "comparing jobs");
    bool is_same =
        own == first ||
        error_refuse(error, "the ranks gave different jobs or options, but they share the work of "
                            "one; give all the same, or run each on a communicator of its own, "
                            "such as MPI_COMM_SELF");
    return ranks_agree(all, is_same, error);
}

typedef struct {
    VolprocSession *session;
    const Ranks *all;
} ReportReaders;

// Collective. Gives all ranks the report that rank 0 has, if it has one.
static void share_report(void *user, const Results *results, Error *error) {
    const ReportReaders *readers = user;
    VolprocSession *session = readers->session;
    Message text = {0};
    if (results->has_report &&
        session_set_json(session, report_json(&results->report), REPORT_DIGITS))
        message_add_text(&text, session->json);
    Error sharing = {0};
    if (message_broadcast(&text, readers->all, &sharing) && readers->all->rank > 0 &&
        text.size > 0 && (session->json = memory_new(text.size, 1, &sharing)))
        memcpy(session->json, text.data, text.size);
    message_free(&text);
    if (sharing.status != STATUS_DONE)
        error_set(error, STATUS_FAILED, "%s", sharing.message);
}

static void run_job(VolprocSession *session, void *arguments) {
    JobCall *call = arguments;
    Request request;
    MPI_Comm comm;
    if (!make_request(session, call, &request) || !find_comm(session, &comm, &session->error))
        return;
    ContextSettings settings = {session->callbacks, .heeds_locks = environment_heeds_locks()};
    Context context;
    ReportReaders readers = {session, &context.ranks.all};
    if (context_start(&context, comm, &settings, &session->error) &&
        check_same_job(call->job, readers.all, &session->error))
        (void)run_request(&context, &request, share_report, &readers, &session->error);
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
