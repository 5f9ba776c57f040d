#include "src/batch/batch.h"

#include "io/file/cache.h"
#include "parallel/rounds.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Below this, ranks would spend more on agreeing over a file than they gain by sharing it.
static const double SMALL_OUTPUT_BYTES = 256.0 * (1 << 20);

// How long a rank that has run out of items sleeps between looks at the others.
enum { IDLE_MICROSECONDS = 200 };

// What became of an item. These are bits, so that the ranks can merge what each knows with an OR.
enum {
    ITEM_SETTLED = 0,      // It was made or skipped, or it is another rank's.
    ITEM_TO_SHARE = 1,     // It waits for all ranks to make it together.
    ITEM_UNMADE = 2,       // It failed, and there is no new file.
    ITEM_LACKS_PREVIEW = 4 // The file was made, but its preview failed.
};

typedef struct {
    const WorkList *work_list;
    const Request *request;
    Context *context;
    Results *results;
    Failures *failures;
    char *outcome;        // For each item: one of the values above.
    const char **missing; // For each item: a file that it reads and that was not made, or NULL.
    Names stale;          // The older files under the names that earlier jobs failed to make.
    bool *is_unmade;      // On rank 0: for each planned output of all shards.
    bool any_is_unmade;
    Arena arena;
} Batch;

// Collective over `ranks`. It is false if the run must end. A rank that works alone puts off an
// output that turns out to be large.
static bool run_item(Batch *batch, int64_t number, const Ranks *ranks, Error *error) {
    const WorkItem *item = &batch->work_list->items[number];
    const Ranks *all = &batch->context->ranks.all;
    ItemRun run = {.item = item,
                   .jobs_follow =
                       item->job != batch->work_list->jobs[batch->work_list->job_count - 1],
                   .request = batch->request,
                   .in_batch = batch->work_list->is_batch,
                   .missing = batch->missing[number],
                   .stale = &batch->stale};
    Error cause = {0};
    bool ok = item_open(&run, batch->context, ranks, &cause);
    bool is_put_off = ok && ranks != all && output_bytes(&run.output) > SMALL_OUTPUT_BYTES;
    ok = ok && (is_put_off || item_make(&run, &cause));
    if (!is_put_off && ranks->rank == 0)
        results_add(batch->results, number, &run, &cause);
    if (!ok && run.in_batch && ranks->rank == 0 && run.output.figures.status == OUTPUT_FAILED)
        failures_add(batch->failures, item->input, item->output, cause.message);
    if (ok)
        batch->outcome[number] = is_put_off ? ITEM_TO_SHARE : ITEM_SETTLED;
    else
        batch->outcome[number] = run.is_made ? ITEM_LACKS_PREVIEW : ITEM_UNMADE;
    item_close(&run);

    if (!ok && (!batch->work_list->is_batch || cause.status == STATUS_STOPPED)) {
        *error = cause;
        return false;
    }
    return true;
}

static void show_progress(const Batch *batch, ProgressEvent event, double share_done) {
    if (batch->context->ranks.all.rank == 0)
        callbacks_progress(&batch->context->callbacks, event, "batch", share_done);
}

static double share_done(const Rounds *rounds, int64_t item_count) {
    return 1 - (double)rounds->result.remaining / (double)item_count;
}

// Collective. Each of N ranks makes every Nth item alone. Between items it attends the rounds, to
// hear of a stop, and once it has no more it keeps attending until all ranks are done.
static bool deal_items(Batch *batch, int64_t first, int64_t end, Error *error) {
    const RankGroups *ranks = &batch->context->ranks;
    const Callbacks *callbacks = &batch->context->callbacks;
    show_progress(batch, PROGRESS_BEGIN, 0);
    Rounds rounds = {.ranks = &ranks->all};
    int64_t next = first + ranks->all.rank;
    memset(batch->outcome + first, ITEM_SETTLED, (size_t)(end - first));
    for (;;) {
        RoundStatus mine = {.stop = max_i64(callbacks_stop_reason(callbacks), rounds.heard_stop)};
        Error stopped = {0};
        if (next < end && !mine.stop && run_item(batch, next, &ranks->self, &stopped))
            next += ranks->all.size;
        mine.unfinished = next < end;
        mine.stop = max_i64(mine.stop, callbacks_stop_reason(callbacks));
        mine.busy = mine.unfinished && !mine.stop;
        mine.failed = failures_await_sending(batch->failures);
        mine.remaining = max_i64(0, end - next);
        rounds_join(&rounds, &mine, !mine.busy);
        if (!rounds_poll(&rounds)) {
            if (!mine.busy)
                (void)usleep(IDLE_MICROSECONDS);
            continue;
        }
        show_progress(batch, PROGRESS_UPDATE, share_done(&rounds, end - first));
        if (rounds.result.failed)
            failures_send(batch->failures);
        if (!rounds.result.busy)
            break;
    }
    show_progress(batch, PROGRESS_END, share_done(&rounds, end - first));
    ranks_check(&ranks->all,
                MPI_Allreduce(MPI_IN_PLACE, batch->outcome + first, (int)(end - first), MPI_BYTE,
                              MPI_BOR, ranks->all.comm),
                "listing the large files");
    return !rounds.result.unfinished || stop_error(rounds.heard_stop, error);
}

// A node that made none of an output may still have it cached as absent, and its receipt too. A
// later join would then leave it out. Ranks that share a node share that cache, so one asks.
static void refresh_outputs(const Batch *batch, int64_t first, int64_t end) {
    const RankGroups *ranks = &batch->context->ranks;
    if (ranks->all.one_node || ranks->node.rank != 0)
        return;
    for (int64_t number = first; number < end; number++)
        cache_forget_name(batch->work_list->items[number].output);
}

// Collective. Makes the items from `first` up to `end`, which are those of one job. They are dealt
// to single ranks only if there are enough for all.
static bool run_job_items(Batch *batch, int64_t first, int64_t end, Error *error) {
    const Ranks *all = &batch->context->ranks.all;
    memset(batch->outcome + first, ITEM_TO_SHARE, (size_t)(end - first));
    if (end - first > 1 && end - first >= all->size && !deal_items(batch, first, end, error))
        return false;
    for (int64_t number = first; number < end; number++)
        if (batch->outcome[number] == ITEM_TO_SHARE && !run_item(batch, number, all, error))
            return false;
    refresh_outputs(batch, first, end);
    return true;
}

// Collective. Takes note of a finished job's failures, for the jobs that follow it.
static bool note_failures(Batch *batch, int64_t first, int64_t end, Error *error) {
    bool ok = true;
    for (int64_t number = first; ok && number < end; number++) {
        const WorkItem *item = &batch->work_list->items[number];
        batch->results->lacks_preview |= batch->outcome[number] == ITEM_LACKS_PREVIEW;
        if (batch->outcome[number] != ITEM_UNMADE)
            continue;
        batch->any_is_unmade = true;
        if (batch->context->ranks.all.rank == 0)
            batch->is_unmade[item->output_number] = true;
        ok = access(item->output, F_OK) != 0 ||
             names_add(&batch->stale, item->output, &batch->arena, error);
    }
    return ranks_agree(&batch->context->ranks.all, ok, error);
}

// Collective. Rank 0 tells all which of a job's items read an output that was not made. Such an
// item fails in its turn, and so a failure passes down a chain of any length.
static bool find_missing_inputs(Batch *batch, int64_t first, int64_t end, Error *error) {
    const WorkList *work_list = batch->work_list;
    const Ranks *all = &batch->context->ranks.all;
    Message names = {0};
    for (int64_t number = first; all->rank == 0 && number < end; number++) {
        const char *name = file_use_find_unmade(
            &work_list->file_use, work_list->items[number].output_number, batch->is_unmade);
        message_add_text(&names, name ? name : "");
    }
    bool ok = message_broadcast(&names, all, error);
    const char *at = names.data;
    for (int64_t number = first; ok && number < end; number++) {
        const char *name = message_take_text(&at);
        ok = !name[0] || (batch->missing[number] = arena_printf(&batch->arena, error, "%s", name));
    }
    message_free(&names);
    return ranks_agree(all, ok, error);
}

static bool batch_allocate(Batch *batch, Error *error) {
    size_t items = (size_t)batch->work_list->item_count;
    size_t outputs = (size_t)batch->work_list->file_use.output_count;
    batch->outcome = arena_new(&batch->arena, items, 1, error);
    batch->missing = arena_new(&batch->arena, items, sizeof *batch->missing, error);
    batch->is_unmade = arena_new(&batch->arena, outputs, sizeof *batch->is_unmade, error);
    return batch->outcome && batch->missing && batch->is_unmade;
}

bool batch_run(const WorkList *work_list, const Request *request, Context *context,
               Results *results, Failures *failures, Error *error) {
    Batch batch = {.work_list = work_list,
                   .request = request,
                   .context = context,
                   .results = results,
                   .failures = failures};
    // Choosing the back end takes all ranks, so a batch must do it before they work apart. A lone
    // output does it later, once its files are open, so that CUDA starts meanwhile.
    bool ok = ranks_agree(&context->ranks.all, batch_allocate(&batch, error), error) &&
              (!work_list->is_batch || context_choose_backend(context, error));
    for (int64_t first = 0, end = 0; ok && first < work_list->item_count; first = end) {
        while (end < work_list->item_count &&
               work_list->items[end].job == work_list->items[first].job)
            end++;
        ok = (!batch.any_is_unmade || find_missing_inputs(&batch, first, end, error)) &&
             run_job_items(&batch, first, end, error) && note_failures(&batch, first, end, error);
    }
    free(batch.stale.name);
    arena_free(&batch.arena);
    return ok;
}
