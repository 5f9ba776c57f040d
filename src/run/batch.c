#include "src/run/batch.h"

#include "src/report/progress.h"
#include "src/run/rounds.h"
#include "src/run/stop.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Below this, ranks would spend more on agreeing over a file than they gain by sharing it.
static const double SMALL_OUTPUT_BYTES = 256.0 * (1 << 20);

typedef struct {
    const Agenda *agenda;
    const Request *request;
    Engine *engine;
    Ledger *ledger;
    char *is_left; // For each item: all ranks are still to make it together.
} Batch;

static void print_failure(const Item *item, Error *error) {
    if (!strstr(error->message, item->input))
        error_prefix(error, "%s: ", item->input);
    error_print(error);
}

// False if the run must end. An output that is too large for one rank alone is left.
static bool run_item(Batch *batch, int64_t number, const Ranks *ranks, Error *error) {
    const Item *item = &batch->agenda->items[number];
    const Ranks *all = &batch->engine->world->all;
    Output output = {.engine = batch->engine,
                     .request = batch->request,
                     .ranks = ranks,
                     .in_batch = batch->agenda->is_batch};
    Error outcome = {0};
    bool ok = output_open(&output, item, &outcome);
    bool is_left = ok && ranks != all && output_bytes(&output) > SMALL_OUTPUT_BYTES;
    ok = ok && (is_left || output_make(&output, &outcome));
    if (!is_left && ranks->rank == 0)
        ledger_add(batch->ledger, number, item, &output, &outcome);
    batch->is_left[number] = (char)is_left;
    output_close(&output);

    if (!ok && (!batch->agenda->is_batch || outcome.status == STATUS_STOPPED)) {
        *error = outcome;
        return false;
    }
    if (!ok && ranks->rank == 0)
        print_failure(item, &outcome);
    return true;
}

// Each rank makes every Nth item alone, and attends rounds between them to hear of a stop.
static bool deal_items(Batch *batch, int64_t first, int64_t end, Error *error) {
    const World *world = batch->engine->world;
    bool shows_progress = world->all.rank == 0 && !batch->request->is_quiet;
    Progress progress = progress_begin("batch", 0);
    Rounds rounds = {.ranks = &world->all};
    int64_t next = first + world->all.rank;
    memset(batch->is_left + first, 0, (size_t)(end - first));
    for (;;) {
        Votes mine = {.stop = max_i64(stop_reason(), rounds.heard_stop)};
        Error stopped = {0};
        if (next < end && !mine.stop && run_item(batch, next, &world->self, &stopped))
            next += world->all.size;
        mine.unfinished = next < end;
        mine.stop = max_i64(mine.stop, stop_reason());
        mine.busy = mine.unfinished && !mine.stop;
        mine.remaining = max_i64(0, end - next);
        rounds_join(&rounds, &mine, !mine.busy);
        if (!rounds_poll(&rounds)) {
            if (!mine.busy)
                (void)usleep(200);
            continue;
        }
        if (shows_progress)
            progress_update(&progress, 1 - (double)rounds.result.remaining / (double)(end - first));
        if (!rounds.result.busy)
            break;
    }
    progress_end(&progress);
    mpi_check(MPI_Allreduce(MPI_IN_PLACE, batch->is_left + first, (int)(end - first), MPI_BYTE,
                            MPI_BOR, world->all.comm),
              "listing the large files");
    return !rounds.result.unfinished || stop_error(rounds.heard_stop, error);
}

static bool run_job_items(Batch *batch, int64_t first, int64_t end, Error *error) {
    const Ranks *all = &batch->engine->world->all;
    memset(batch->is_left + first, 1, (size_t)(end - first));
    if (end - first > 1 && end - first >= all->size && !deal_items(batch, first, end, error))
        return false;
    for (int64_t number = first; number < end; number++)
        if (batch->is_left[number] && !run_item(batch, number, all, error))
            return false;
    return true;
}

bool batch_run(const Agenda *agenda, const Request *request, Engine *engine, Ledger *ledger,
               Error *error) {
    Batch batch = {agenda, request, engine, ledger,
                   memory_new((size_t)agenda->item_count, 1, error)};
    // A lone output settles later, once its file is open, so that CUDA starts meanwhile.
    bool ok = ranks_agree(&engine->world->all, batch.is_left != NULL, error) && batch.is_left &&
              (!agenda->is_batch || engine_settle(engine, error));
    for (int64_t first = 0, end = 0; ok && first < agenda->item_count; first = end) {
        while (end < agenda->item_count && agenda->items[end].job == agenda->items[first].job)
            end++;
        ok = run_job_items(&batch, first, end, error);
    }
    free(batch.is_left);
    return ok;
}
