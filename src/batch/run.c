#include "src/batch/run.h"

#include "core/clock.h"
#include "src/batch/batch.h"
#include "src/batch/receipt.h"

#include <inttypes.h>

static int64_t count_failures(const Report *report) {
    int64_t failed = 0;
    for (int64_t i = 0; i < report->output_count; i++)
        failed += report->outputs[i].figures.status == OUTPUT_FAILED;
    return failed;
}

// On rank 0. The run's own error, if it has one, is kept.
static void conclude(const Request *request, const Report *report, bool batch_is_over,
                     bool lacks_preview, Error *error) {
    if (!request->is_quiet && error->status != STATUS_FAILED)
        report_print(report, stdout);
    int64_t failed = count_failures(report);
    // --skip-existing would pass over an older file that a failed output left, and over an output
    // that still needs its preview.
    bool keeps_receipts = failed > 0 && (request->overwrite || lacks_preview);
    for (int64_t i = 0; batch_is_over && !keeps_receipts && i < report->output_count; i++)
        (void)receipt_remove(report->outputs[i].file, error);
    if (request->report)
        (void)report_write(report, request->report, error);
    if (failed > 0)
        (void)error_fail(
            error, "%" PRId64 " of %" PRId64 " outputs failed; mend the causes above, and run %s",
            failed, report->output_count,
            keeps_receipts ? "the same command again" : "again with --skip-existing");
}

static bool run_work_list(const WorkList *work_list, const Request *request, Engine *engine,
                          Error *error) {
    const Ranks *all = &engine->world->all;
    Results results = {0};
    bool ran = batch_run(work_list, request, engine, &results, error);
    // A refusal has nothing to report. A run that skipped everything has not settled yet.
    if (error->status != STATUS_REFUSED && engine_settle(engine, error) &&
        results_gather(&results, engine, error) && all->rank == 0) {
        Report report = results_report(&results, engine, clock_seconds() - request->began);
        conclude(request, &report, ran && work_list->is_batch, results.lacks_preview, error);
    }
    results_free(&results);
    return ranks_agree(all, error->status == STATUS_DONE, error);
}

static bool run_on_engine(const WorkList *work_list, const Request *request, const World *world,
                          Error *error) {
    Engine engine;
    bool ok = engine_start(&engine, world, work_list->backend, request->is_quiet, error);
    ok = ranks_agree(&world->all, ok, error) && run_work_list(work_list, request, &engine, error);
    ok = engine_end(&engine, error) && ok;
    return ranks_agree(&world->all, ok, error);
}

bool run_request(const Request *request, const World *world, Error *error) {
    bool checks_report = world->all.rank == 0 && request->report;
    WorkList work_list = {0};
    bool ok = ranks_agree(&world->all, !checks_report || report_check_path(request->report, error),
                          error) &&
              work_list_make(request, &world->all, &work_list, error) &&
              run_on_engine(&work_list, request, world, error);
    work_list_free(&work_list);
    return ok;
}
