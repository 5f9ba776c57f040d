#include "src/run/batch.h"

#include "src/report/progress.h"
#include "src/run/rounds.h"
#include "src/run/stop.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Below this, ranks would spend more on agreeing over a file than they gain by sharing it.
static const double SMALL_OUTPUT_BYTES = 256.0 * (1 << 20);

// Bits, so that the ranks can merge what each knows.
enum { ITEM_OVER = 0, ITEM_LEFT = 1, ITEM_FAILED = 2 };

typedef struct {
    const Agenda *agenda;
    const Request *request;
    Engine *engine;
    Ledger *ledger;
    char *fate;  // For each item. One that is left is for all ranks to make together.
    Names stale; // What stands under the names that earlier jobs failed to make.
    Arena arena;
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
                     .in_batch = batch->agenda->is_batch,
                     .stale = &batch->stale};
    Error outcome = {0};
    bool ok = output_open(&output, item, &outcome);
    bool is_left = ok && ranks != all && output_bytes(&output) > SMALL_OUTPUT_BYTES;
    ok = ok && (is_left || output_make(&output, &outcome));
    if (!is_left && ranks->rank == 0)
        ledger_add(batch->ledger, number, item, &output, &outcome);
    batch->fate[number] = (char)(is_left ? ITEM_LEFT : ok ? ITEM_OVER : ITEM_FAILED);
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
    memset(batch->fate + first, ITEM_OVER, (size_t)(end - first));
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
    mpi_check(MPI_Allreduce(MPI_IN_PLACE, batch->fate + first, (int)(end - first), MPI_BYTE,
                            MPI_BOR, world->all.comm),
              "listing the large files");
    return !rounds.result.unfinished || stop_error(rounds.heard_stop, error);
}

static bool run_job_items(Batch *batch, int64_t first, int64_t end, Error *error) {
    const Ranks *all = &batch->engine->world->all;
    memset(batch->fate + first, ITEM_LEFT, (size_t)(end - first));
    if (end - first > 1 && end - first >= all->size && !deal_items(batch, first, end, error))
        return false;
    for (int64_t number = first; number < end; number++)
        if (batch->fate[number] == ITEM_LEFT && !run_item(batch, number, all, error))
            return false;
    return true;
}

static bool note_stale_file(Batch *batch, const Item *item, Error *error) {
    Job *job = job_for_input(item->job, item->input, error);
    const char *file = job ? job_output_settings(job)->file : NULL;
    bool ok =
        file && (access(file, F_OK) != 0 || names_add(&batch->stale, file, &batch->arena, error));
    job_free(job);
    return ok;
}

// Collective.
static bool note_stale_files(Batch *batch, int64_t first, int64_t end, Error *error) {
    bool ok = true;
    for (int64_t number = first; ok && number < end; number++)
        ok = batch->fate[number] != ITEM_FAILED ||
             note_stale_file(batch, &batch->agenda->items[number], error);
    return ranks_agree(&batch->engine->world->all, ok, error);
}

bool batch_run(const Agenda *agenda, const Request *request, Engine *engine, Ledger *ledger,
               Error *error) {
    Batch batch = {agenda, request, engine, ledger,
                   .fate = memory_new((size_t)agenda->item_count, 1, error)};
    // A lone output settles later, once its file is open, so that CUDA starts meanwhile.
    bool ok = ranks_agree(&engine->world->all, batch.fate != NULL, error) &&
              (!agenda->is_batch || engine_settle(engine, error));
    for (int64_t first = 0, end = 0; ok && first < agenda->item_count; first = end) {
        while (end < agenda->item_count && agenda->items[end].job == agenda->items[first].job)
            end++;
        ok = run_job_items(&batch, first, end, error) &&
             (end == agenda->item_count || note_stale_files(&batch, first, end, error));
    }
    free(batch.fate);
    free(batch.stale.name);
    arena_free(&batch.arena);
    return ok;
}
