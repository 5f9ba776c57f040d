#include "src/execute/pipeline.h"

#include "core/clock.h"
#include "parallel/rounds.h"
#include "src/plan/slab.h"

// Workers wake the main thread; a GPU and other ranks cannot, so they are polled.
static const double POLL_SECONDS = 5e-5, NAP_SECONDS = 1e-3;

typedef struct {
    const Route *route;
    const PassSetting *setting;
    PassTally *tally;
    Error *error;
    Arena arena;
    Slot *slots;
    Slab *slab;
    Box next;            // Empty at the slab's end.
    int64_t next_part;   // Of that block.
    int64_t turns;       // Blocks or parts started so far.
    int64_t voxels_left; // Of a rank's even share.
    bool backend_is_ready;
    bool others_failed;
    double saved_at, save_period;
    Rounds rounds;
} Pipeline;

static const Callbacks *callbacks_of(const Pipeline *line) {
    return &line->route->context->callbacks;
}

static bool has_failed(const Pipeline *line) {
    return line->error->status != STATUS_DONE;
}

static bool is_abandoned(const Pipeline *line) {
    return has_failed(line) || line->others_failed;
}

static bool may_start_block(const Pipeline *line) {
    return !is_abandoned(line) && !callbacks_stop_reason(callbacks_of(line)) &&
           !line->rounds.heard_stop && box_voxels(&line->next) > 0;
}

static Slot *find_slot(const Pipeline *line, SlotState state) {
    for (int i = 0; line->slots && i < line->route->demand.slots; i++)
        if (line->slots[i].state == state)
            return &line->slots[i];
    return NULL;
}

static void note_peaks(Context *context, const Demand *demand) {
    const Workspace *space = &context->workspace;
    bool on_device = demand->resources->on_device;
    RankRecord *record = &context->record;
    record->peak_host_bytes =
        max_i64(record->peak_host_bytes, space->host_bytes + (on_device ? 0 : space->buffer_bytes));
    if (on_device)
        record->peak_device_bytes = max_i64(record->peak_device_bytes, space->buffer_bytes);
}

static bool allocate_backend(Pipeline *line) {
    Context *context = line->route->context;
    const Demand *demand = &line->route->demand;
    bool fresh = false;
    double began = clock_seconds();
    uint64_t range = context->workspace.backend->range_begin("allocate");
    bool ok = workspace_prepare_backend(&context->workspace, demand, context->workers.pool, &fresh,
                                        line->error);
    context->workspace.backend->range_end(range);
    context_account(context, PHASE_ALLOCATE, clock_seconds() - began, 0);
    note_peaks(context, demand);
    for (int i = 0; ok && fresh && i < demand->slots; i++)
        ok = slot_fill(&line->slots[i], line->route, 0, line->error);
    return ok;
}

// Put off until a block has been read, so that reading overlaps the device's start.
static bool prepare_backend(Pipeline *line) {
    Context *context = line->route->context;
    if (line->backend_is_ready || line->route->demand.pass->term_count == 1)
        return true;
    double began = clock_seconds();
    bool started = device_await(&context->device, line->error);
    context_account(context, PHASE_STARTUP, clock_seconds() - began, 0);
    line->backend_is_ready = started && allocate_backend(line);
    return line->backend_is_ready;
}

// For the progress display, each part counts as an equal share of its block.
static void count_part(Pipeline *line, const Slot *slot) {
    const Part *part = &slot->part;
    int64_t voxels = box_voxels(&slot->block);
    line->voxels_left -=
        voxels / part->count + (part->count - part->number <= voxels % part->count);
}

static void finish_block(Pipeline *line, Slot *slot) {
    const Route *route = line->route;
    if (route->consumer.record &&
        !route->consumer.record(route->consumer.context, &slot->block, &slot->losses, line->error))
        return;
    route->context->record.blocks++;
    line->tally->losses.saturated += slot->losses.saturated;
    line->tally->losses.non_finite += slot->losses.non_finite;
}

// Parts are read side by side, but each adds to the totals that the one before it left, in buffers
// that all slots share. So a part is computed only once every earlier one has left its slot.
static bool awaits_turn(const Pipeline *line, const Slot *slot) {
    const Demand *demand = &line->route->demand;
    if (!pass_is_in_parts(demand->pass) || is_abandoned(line))
        return false;
    for (int i = 0; i < demand->slots; i++)
        if (line->slots[i].state != SLOT_FREE && line->slots[i].turn < slot->turn)
            return true;
    return false;
}

// Moves a slot on if its work is over. Failures land in the pipeline's error.
static bool advance_slot(Pipeline *line, Slot *slot) {
    const Route *route = line->route;
    if (slot->state == SLOT_FREE || awaits_turn(line, slot) || !slot_poll(slot, route, line->error))
        return false;
    bool is_done = slot->state == (part_is_last(&slot->part) ? SLOT_STORING : SLOT_COMPUTING);
    if (is_done)
        count_part(line, slot);
    if (slot->state == SLOT_STORING && !has_failed(line))
        finish_block(line, slot);

    if (is_done || is_abandoned(line) || (slot->state == SLOT_READING && !prepare_backend(line)))
        slot_enter(slot, route, SLOT_FREE);
    else if (slot->state == SLOT_READING)
        (void)slot_compute(slot, route, line->error);
    else if (!route->consumer.is_collective)
        (void)slot_store(slot, route, line->error);
    else if (slot->state == SLOT_COMPUTING)
        slot_enter(slot, route, SLOT_COMPUTED);
    else
        return false; // It waits for the other ranks.
    return true;
}

static bool start_block(Pipeline *line) {
    Slot *slot = find_slot(line, SLOT_FREE);
    if (!slot || !may_start_block(line))
        return false;
    slot->turn = line->turns++;
    if (!slot_read(slot, line->route, &line->next, line->next_part, line->error))
        return true;
    line->next_part = part_is_last(&slot->part) ? 0 : line->next_part + 1;
    if (line->next_part == 0)
        (void)slab_next(line->slab, &line->next, line->error);
    return true;
}

static bool advance(Pipeline *line) {
    bool moved = false;
    // Until the back end is up, the first slot to be read would block the others' reads.
    while (!line->backend_is_ready && start_block(line))
        moved = true;
    for (int i = 0; line->slots && i < line->route->demand.slots; i++)
        moved |= advance_slot(line, &line->slots[i]);
    return start_block(line) || moved;
}

static RoundStatus own_status(const Pipeline *line) {
    bool busy = may_start_block(line);
    for (int i = 0; line->slots && i < line->route->demand.slots; i++)
        busy |= line->slots[i].state != SLOT_FREE;
    return (RoundStatus){.failed = has_failed(line),
                         .stop = callbacks_stop_reason(callbacks_of(line)),
                         .busy = busy,
                         .unfinished = box_voxels(&line->next) > 0,
                         .writing =
                             line->route->consumer.is_collective && find_slot(line, SLOT_COMPUTED),
                         .save_due = line->route->consumer.save &&
                                     clock_seconds() - line->saved_at > line->save_period,
                         .remaining = busy ? line->voxels_left : 0};
}

static void write_together(Pipeline *line) {
    const BlockConsumer *consumer = &line->route->consumer;
    Slot *slot = find_slot(line, SLOT_COMPUTED);
    TaskGroup idle = {0};
    if (slot)
        (void)slot_store(slot, line->route, line->error);
    else
        (void)consumer->start(consumer->context, NULL, &idle, line->error);
}

static void save_together(Pipeline *line) {
    const BlockConsumer *consumer = &line->route->consumer;
    for (Slot *slot; (slot = find_slot(line, SLOT_STORING));) {
        (void)pool_wait(line->route->context->workers.pool, &slot->group, line->error);
        (void)advance_slot(line, slot);
    }
    if (ranks_agree(line->setting->ranks, !has_failed(line), line->error))
        (void)consumer->save(consumer->context, line->error);
    line->saved_at = clock_seconds();
}

static double share_done(const Pipeline *line, int64_t voxels_left) {
    double whole = (double)box_voxels(&line->route->demand.pass->whole);
    return 1 - (double)max_i64(0, voxels_left) * line->setting->ranks->size / whole;
}

static void show_progress(const Pipeline *line, ProgressEvent event, int64_t voxels_left) {
    const char *label = line->setting->label;
    if (label)
        callbacks_progress(callbacks_of(line), event, label, share_done(line, voxels_left));
}

// True when the pass is over on all ranks.
static bool attend_round(Pipeline *line) {
    RoundStatus mine = own_status(line);
    // A collective write is worth making only once each rank has a block for it or has ended.
    bool urgent = !mine.busy || mine.writing;
    if (urgent || !line->route->consumer.is_collective)
        rounds_join(&line->rounds, &mine, urgent);
    if (!rounds_poll(&line->rounds))
        return false;

    const RoundStatus *all = &line->rounds.result;
    line->others_failed = all->failed;
    if (all->writing && !all->failed)
        write_together(line);
    if (all->save_due && all->busy && !all->failed)
        save_together(line);
    show_progress(line, PROGRESS_UPDATE, all->remaining);
    return !all->busy;
}

static void work_until_all_end(Pipeline *line) {
    Context *context = line->route->context;
    show_progress(line, PROGRESS_BEGIN, line->voxels_left);
    for (;;) {
        bool moved = advance(line);
        if (attend_round(line))
            break;
        bool on_gpu = line->route->demand.resources->on_device && find_slot(line, SLOT_COMPUTING);
        bool is_awaited =
            line->rounds.in_flight && clock_seconds() - line->rounds.joined_at < NAP_SECONDS;
        if (!moved)
            pool_await_news(context->workers.pool,
                            on_gpu || is_awaited ? POLL_SECONDS : NAP_SECONDS);
    }
    show_progress(line, PROGRESS_END, line->rounds.result.remaining);
}

static bool make_slots(Pipeline *line) {
    const Demand *demand = &line->route->demand;
    size_t terms = (size_t)demand->pass->term_count;
    Slot *slots = arena_new(&line->arena, (size_t)demand->slots, sizeof *slots, line->error);
    for (int i = 0; slots && i < demand->slots; i++) {
        slots[i].number = i;
        slots[i].boxes = arena_new(&line->arena, terms, sizeof(Box), line->error);
        slots[i].views = arena_new(&line->arena, terms, sizeof(View), line->error);
    }
    if (!has_failed(line))
        line->slots = slots;
    return line->slots != NULL;
}

static bool deal_slab(Pipeline *line) {
    const Pass *pass = line->route->demand.pass;
    const Resumed *resumed = line->setting->resumed;
    const Ranks *ranks = line->setting->ranks;
    line->voxels_left = (box_voxels(&pass->whole) - resumed_voxels(resumed)) / ranks->size;

    line->slab =
        slab_deal(pass, resumed->boxes, resumed->count, ranks->rank, ranks->size, line->error);
    if (!line->slab)
        return false;
    line->tally->blocks_resumed = slab_blocks_resumed(line->slab);
    return slab_next(line->slab, &line->next, line->error);
}

static void prepare_host(Pipeline *line) {
    Context *context = line->route->context;
    const Demand *demand = &line->route->demand;
    double began = clock_seconds();
    staging_set_limit(&context->staging, demand->pass->staging_bytes);
    if (workspace_prepare_host(&context->workspace, demand, context->workers.pool, line->error))
        note_peaks(context, demand);
    context_account(context, PHASE_ALLOCATE, clock_seconds() - began, 0);
}

// A slot that got no block may still be zeroing its buffers.
static void drain_queues(Pipeline *line) {
    Context *context = line->route->context;
    const Workspace *space = &context->workspace;
    QueueTotals totals = {0};
    for (int i = 0; i < space->queue_count; i++) {
        bool idle = false;
        (void)space->backend->poll(space->queues[i], true, &idle, &totals, line->error);
    }
    context_account(context, PHASE_ZERO, totals.seconds[PHASE_ZERO], 0);
}

bool pipeline_run(Route *route, const PassSetting *setting, PassTally *tally, Error *error) {
    const Pass *pass = route->demand.pass;
    const Ranks *ranks = setting->ranks;
    route->demand.slots = (int)min_i64(pass->slots, pass_rank_parts(pass, ranks->size));
    *tally = (PassTally){0};
    Pipeline line = {.route = route,
                     .setting = setting,
                     .tally = tally,
                     .error = error,
                     .saved_at = clock_seconds(),
                     .save_period = writer_collective_period(),
                     .rounds.ranks = ranks};
    // A rank that fails here still attends the rounds.
    if (deal_slab(&line) && may_start_block(&line) && make_slots(&line))
        prepare_host(&line);
    work_until_all_end(&line);
    drain_queues(&line);
    if (has_failed(&line)) // Half-made buffers must not serve the batch's next output.
        (void)workspace_release(&route->context->workspace, route->context->workers.pool, error);
    slab_free(line.slab);
    arena_free(&line.arena);

    if (!ranks_agree(ranks, !has_failed(&line), error))
        return false;
    return !line.rounds.result.unfinished || stop_error(line.rounds.heard_stop, error);
}
