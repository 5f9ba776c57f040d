#include "src/batch/run.h"

#include "src/batch/batch.h"
#include "src/batch/failures.h"
#include "src/batch/receipt.h"
#include "src/report/report.h"

// On rank 0. A batch that has run to its end needs no receipts, since --skip-existing can retry its
// failures. But that would pass over an older file that a failed output left, and over an output
// that still needs its preview, so in those cases they stay.
static void clear_receipts(const Request *request, Results *results, bool batch_is_over,
                           Error *error) {
    results->keeps_receipts =
        results_count_failures(results) > 0 && (request->overwrite || results->lacks_preview);
    for (int64_t i = 0; batch_is_over && !results->keeps_receipts && i < results->output_count; i++)
        (void)receipt_remove(results->outputs[i].file, error);
}

static bool run_work_list(Context *context, const WorkList *work_list, const Request *request,
                          Results *results, Error *error) {
    Failures failures = {.ranks = &context->ranks.all};
    bool ran = batch_run(work_list, request, context, results, &failures, error);
    results->was_cut_short = error->status == STATUS_FAILED;
    // A refusal has nothing to report. A run that skipped everything has no back end to name yet.
    if (error->status != STATUS_REFUSED && context_choose_backend(context, error) &&
        context_gather_warnings(context, error) && results_gather(results, context, error) &&
        results->has_report &&
        (!work_list->is_batch || failures_log_counts(&failures, &results->report, error)))
        clear_receipts(request, results, ran && work_list->is_batch, error);
    failures_free(&failures);
    return ranks_agree(&context->ranks.all, error->status == STATUS_DONE, error);
}

bool run_request(Context *context, const Request *request, DeliverResults *deliver, void *user,
                 Error *error) {
    const Ranks *all = &context->ranks.all;
    bool checks_report = all->rank == 0 && request->report;
    WorkList work_list = {0};
    Results results = {.skips_existing = request->skips_existing};
    (void)(ranks_agree(all, !checks_report || report_check_path(request->report, error), error) &&
           work_list_make(request, all, context->reading, &work_list, error) &&
           context_begin_run(context, work_list.backend, request->began, error) &&
           run_work_list(context, &work_list, request, &results, error));
    work_list_free(&work_list);
    deliver(user, &results, error);
    if (results.has_report)
        (void)results_check(&results, error);
    results_free(&results);
    return ranks_agree(all, error->status == STATUS_DONE, error);
}
