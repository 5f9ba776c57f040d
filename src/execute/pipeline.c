#include "src/execute/pipeline.h"

#include "core/clock.h"
#include "parallel/rounds.h"
#include "src/execute/by_product.h"
#include "src/execute/call.h"
#include "src/execute/slot_count.h"
#include "src/execute/slot_decode.h"
#include "src/execute/slot_encode.h"
#include "src/plan/slab.h"

// How long the main thread sleeps when nothing has moved. Workers wake it as they finish, but a GPU
// and other ranks cannot, so it takes the shorter sleep while it expects news from those.
static const double POLL_SECONDS = 5e-5, IDLE_SECONDS = 1e-3;

typedef struct {
    const PassRun *run;
    const PipelineSettings *settings;
    PassCounts *counts;
    Error *error;
    Arena arena;
    Slot *slots;
    Slab *slab;
    Box next;          // The next block to start. It is empty at the slab's end.
    int64_t next_part; // The next part of that block.
    int64_t started;   // Blocks or parts started so far.
    // For the progress display. It starts at an even share of the pass, of which each of the slab's
    // own voxels stands for `voxel_weight`.
    double voxels_left, voxel_weight;
    bool backend_is_ready;
    bool others_failed;
    bool has_call;                // The pass calls a user's function.
    const Slot *calling;          // The one slot that may do so now, or NULL.
    double saved_at, save_period; // For a consumer that has save().
    Rounds rounds;
} Pipeline;

static const Callbacks *callbacks_of(const Pipeline *pipeline) {
    return &pipeline->run->context->callbacks;
}

static bool has_failed(const Pipeline *pipeline) {
    return pipeline->error->status != STATUS_DONE;
}

// After a failure on any rank, work in flight is awaited, but its results are thrown away.
static bool is_abandoned(const Pipeline *pipeline) {
    return has_failed(pipeline) || pipeline->others_failed;
}

static bool may_start_block(const Pipeline *pipeline) {
    return !is_abandoned(pipeline) && !callbacks_stop_reason(callbacks_of(pipeline)) &&
           !pipeline->rounds.heard_stop && box_voxels(&pipeline->next) > 0;
}

static Slot *find_slot(const Pipeline *pipeline, SlotState state) {
    for (int i = 0; pipeline->slots && i < pipeline->run->needs.slots; i++)
        if (pipeline->slots[i].state == state)
            return &pipeline->slots[i];
    return NULL;
}

// This is put off until a block has been read, so that reading overlaps the device's start.
static bool prepare_backend(Pipeline *pipeline, const Slot *slot) {
    const PassRun *run = pipeline->run;
    if (pipeline->backend_is_ready || !slot_uses_backend(slot, run))
        return true;
    bool are_new = false;
    bool ok = pass_run_prepare_backend(run, &are_new, pipeline->error);
    for (int i = 0; ok && are_new && i < run->needs.slots; i++)
        ok = slot_fill(&pipeline->slots[i], run, 0, pipeline->error);
    pipeline->backend_is_ready = ok;
    return ok;
}

// For the progress display, each part counts as an equal share of its block.
static void count_part(Pipeline *pipeline, const Slot *slot) {
    pipeline->voxels_left -=
        pipeline->voxel_weight * (double)box_voxels(&slot->block) / (double)slot->part.count;
}

static void finish_block(Pipeline *pipeline, Slot *slot) {
    const PassRun *run = pipeline->run;
    if (run->consumer.record &&
        !run->consumer.record(run->consumer.context, &slot->block, &slot->losses, pipeline->error))
        return;
    if (!by_product_record(run, &slot->block, pipeline->error))
        return;
    slot_note_size(slot, run);
    run->context->record.blocks++;
    pipeline->counts->losses.saturated += slot->losses.saturated;
    pipeline->counts->losses.non_finite += slot->losses.non_finite;
}

// Parts are read side by side, but each adds to the totals that the one before it left, in buffers
// that all slots share. So a part is computed only once every earlier one has left its slot.
// It need not wait to be decoded, since each slot has its own buffers for the leaves.
static bool awaits_turn(const Pipeline *pipeline, const Slot *slot) {
    const BufferNeeds *needs = &pipeline->run->needs;
    if (!pass_is_in_parts(needs->pass) || is_abandoned(pipeline) ||
        slot_has_stored_chunks(slot, pipeline->run))
        return false;
    for (int i = 0; i < needs->slots; i++)
        if (pipeline->slots[i].state != SLOT_FREE && pipeline->slots[i].turn < slot->turn)
            return true;
    return false;
}

// The main thread does nothing else during a call, so a slot that has been read waits for
// make_call().
static bool awaits_call(const Pipeline *pipeline, const Slot *slot) {
    return pipeline->has_call && slot->state == SLOT_READING && slot != pipeline->calling &&
           !is_abandoned(pipeline) && !slot_has_stored_chunks(slot, pipeline->run);
}

// Starts a slot's next phase if its present one is over, and returns whether it did. Here and
// below, a failure only sets the pipeline's error: the loop must go on until the other ranks have
// heard of it.
static bool advance_slot(Pipeline *pipeline, Slot *slot) {
    const PassRun *run = pipeline->run;
    if (slot->state == SLOT_FREE || awaits_turn(pipeline, slot) || awaits_call(pipeline, slot) ||
        !slot_poll(slot, run, pipeline->error))
        return false;
    bool is_done = slot->state == (part_is_last(&slot->part) ? SLOT_STORING : SLOT_COMPUTING);
    if (is_done)
        count_part(pipeline, slot);
    if (slot->state == SLOT_STORING && !has_failed(pipeline))
        finish_block(pipeline, slot);

    if (is_done || is_abandoned(pipeline) ||
        (slot->state == SLOT_READING && !prepare_backend(pipeline, slot)))
        slot_enter(slot, run, SLOT_FREE);
    else if (slot->state == SLOT_DECODING)
        (void)slot_read_declined(slot, run, pipeline->error);
    else if (slot_has_stored_chunks(slot, run))
        (void)slot_decode(slot, run, pipeline->error);
    else if (slot->state == SLOT_READING)
        (void)(slot_compute(slot, run, pipeline->error) &&
               slot_encode(slot, run, pipeline->error) && slot_count(slot, run, pipeline->error));
    else if (slot->state == SLOT_CHECKING)
        (void)slot_store_encoded(slot, run, pipeline->error);
    else if (slot->is_encoded)
        (void)slot_check_size(slot, run, pipeline->error);
    else if (slot->is_counted_on_device)
        (void)slot_store_counts(slot, run, pipeline->error);
    else if (!run->consumer.is_collective)
        (void)slot_store(slot, run, pipeline->error);
    else if (slot->state == SLOT_COMPUTING)
        slot_enter(slot, run, SLOT_COMPUTED);
    else
        return false; // The block stays until all ranks write together.
    return true;
}

// The cores decode a block whenever they would otherwise wait for the device: while CUDA starts,
// and while half of the slots are queued for its decoders and none is being read.
static CodecSite choose_decoding_site(const Pipeline *pipeline) {
    const BufferNeeds *needs = &pipeline->run->needs;
    if (needs->resources->codecs == CODECS_ON_DEVICE)
        return SITE_GPU;
    int decoding = 0;
    for (int i = 0; i < needs->slots; i++)
        decoding += pipeline->slots[i].state == SLOT_DECODING;
    bool cores_are_idle = 2 * decoding >= needs->slots && !find_slot(pipeline, SLOT_READING);
    return device_is_starting(&pipeline->run->context->device) ||
                   (cores_are_idle && needs->pass->cores_decode_too)
               ? SITE_CPU
               : SITE_GPU;
}

// Gives the next block, or the next part of it, to a free slot. Returns whether it did.
static bool start_block(Pipeline *pipeline) {
    Slot *slot = find_slot(pipeline, SLOT_FREE);
    if (!slot || !may_start_block(pipeline))
        return false;
    slot->turn = pipeline->started++;
    if (!slot_read(slot, pipeline->run, &pipeline->next, pipeline->next_part,
                   choose_decoding_site(pipeline), pipeline->error))
        return true;
    pipeline->next_part = part_is_last(&slot->part) ? 0 : pipeline->next_part + 1;
    if (pipeline->next_part == 0)
        (void)slab_next(pipeline->slab, &pipeline->next, pipeline->error);
    return true;
}

// Computes the oldest block that has been read, once the workers have been given all else. A
// function on the host takes long, so blocks that are being computed first go on to be stored.
static bool make_call(Pipeline *pipeline) {
    const BufferNeeds *needs = &pipeline->run->needs;
    if (find_slot(pipeline, SLOT_COMPUTING) && pass_has_call(needs->pass, false))
        return false;
    Slot *oldest = NULL;
    for (Slot *slot = pipeline->slots; slot && slot < pipeline->slots + needs->slots; slot++)
        if (awaits_call(pipeline, slot) && (!oldest || slot->turn < oldest->turn))
            oldest = slot;
    pipeline->calling = oldest;
    bool moved = oldest && advance_slot(pipeline, oldest);
    pipeline->calling = NULL;
    return moved;
}

// Does all that can be done without waiting, and returns whether there was anything.
static bool advance(Pipeline *pipeline) {
    bool moved = false;
    // The first slot to finish reading makes this thread wait for the back end to start. So all
    // slots begin their reads before that.
    while (!pipeline->backend_is_ready && start_block(pipeline))
        moved = true;
    for (int i = 0; pipeline->slots && i < pipeline->run->needs.slots; i++)
        moved |= advance_slot(pipeline, &pipeline->slots[i]);
    return start_block(pipeline) || moved || (pipeline->has_call && make_call(pipeline));
}

static RoundStatus own_status(const Pipeline *pipeline) {
    bool busy = may_start_block(pipeline);
    for (int i = 0; pipeline->slots && i < pipeline->run->needs.slots; i++)
        busy |= pipeline->slots[i].state != SLOT_FREE;
    return (RoundStatus){.failed = has_failed(pipeline),
                         .stop = callbacks_stop_reason(callbacks_of(pipeline)),
                         .busy = busy,
                         .unfinished = box_voxels(&pipeline->next) > 0,
                         .writing = pipeline->run->consumer.is_collective &&
                                    find_slot(pipeline, SLOT_COMPUTED),
                         .save_due = pipeline->run->consumer.save &&
                                     clock_seconds() - pipeline->saved_at > pipeline->save_period,
                         .remaining = busy ? (int64_t)pipeline->voxels_left : 0};
}

// Collective. A rank that has no block ready still takes part in the write.
static void write_on_all_ranks(Pipeline *pipeline) {
    const BlockConsumer *consumer = &pipeline->run->consumer;
    Slot *slot = find_slot(pipeline, SLOT_COMPUTED);
    TaskGroup idle = {0};
    if (slot)
        (void)slot_store(slot, pipeline->run, pipeline->error);
    else
        (void)consumer->start(consumer->context, NULL, &idle, pipeline->error);
}

// Collective. The consumer first finishes the blocks that it has begun, so that what it saves
// covers whole boxes.
static void save_on_all_ranks(Pipeline *pipeline) {
    const BlockConsumer *consumer = &pipeline->run->consumer;
    for (Slot *slot; (slot = find_slot(pipeline, SLOT_STORING));) {
        (void)pool_wait(pipeline->run->context->workers.pool, &slot->group, pipeline->error);
        (void)advance_slot(pipeline, slot);
    }
    if (ranks_agree(pipeline->settings->ranks, !has_failed(pipeline), pipeline->error))
        (void)consumer->save(consumer->context, pipeline->error);
    pipeline->saved_at = clock_seconds();
}

// `voxels_left` is the slowest rank's, since that one decides when the pass ends.
static double share_done(const Pipeline *pipeline, int64_t voxels_left) {
    double whole = (double)box_voxels(&pipeline->run->needs.pass->whole);
    return 1 - (double)max_i64(0, voxels_left) * pipeline->settings->ranks->size / whole;
}

static void show_progress(const Pipeline *pipeline, ProgressEvent event, int64_t voxels_left) {
    const char *label = pipeline->settings->label;
    const WaveShares *wave = pipeline->settings->wave;
    double share = share_done(pipeline, voxels_left);
    if (label && (!wave || event == PROGRESS_UPDATE))
        callbacks_progress(callbacks_of(pipeline), event, label,
                           wave ? wave->before + share * (wave->after - wave->before) : share);
}

// Joins a round or looks for its result, and does what the ranks have agreed on. Returns true when
// the pass is over on all of them.
static bool attend_round(Pipeline *pipeline) {
    RoundStatus mine = own_status(pipeline);
    // With a collective consumer, a rank joins a round only when it has a block to write or has
    // ended. The round then completes just when the write is worth making.
    bool urgent = !mine.busy || mine.writing;
    if (urgent || !pipeline->run->consumer.is_collective)
        rounds_join(&pipeline->rounds, &mine, urgent);
    if (!rounds_poll(&pipeline->rounds))
        return false;

    const RoundStatus *all = &pipeline->rounds.result;
    pipeline->others_failed = all->failed;
    if (all->writing && !all->failed)
        write_on_all_ranks(pipeline);
    if (all->save_due && all->busy && !all->failed)
        save_on_all_ranks(pipeline);
    show_progress(pipeline, PROGRESS_UPDATE, all->remaining);
    return !all->busy;
}

static void work_until_all_end(Pipeline *pipeline) {
    Context *context = pipeline->run->context;
    show_progress(pipeline, PROGRESS_BEGIN, (int64_t)pipeline->voxels_left);
    for (;;) {
        bool moved = advance(pipeline);
        if (attend_round(pipeline))
            break;
        bool on_gpu = pipeline->run->needs.resources->on_device &&
                      (find_slot(pipeline, SLOT_COMPUTING) || find_slot(pipeline, SLOT_DECODING));
        bool round_is_young = pipeline->rounds.in_flight &&
                              clock_seconds() - pipeline->rounds.joined_at < IDLE_SECONDS;
        if (!moved)
            pool_await_news(context->workers.pool,
                            on_gpu || round_is_young ? POLL_SECONDS : IDLE_SECONDS);
    }
    show_progress(pipeline, PROGRESS_END, pipeline->rounds.result.remaining);
}

static bool make_slots(Pipeline *pipeline) {
    const BufferNeeds *needs = &pipeline->run->needs;
    size_t terms = (size_t)needs->pass->term_count;
    Slot *slots = arena_new(&pipeline->arena, (size_t)needs->slots, sizeof *slots, pipeline->error);
    for (int i = 0; slots && i < needs->slots; i++) {
        slots[i].number = i;
        slots[i].boxes = arena_new(&pipeline->arena, terms, sizeof(Box), pipeline->error);
        slots[i].views = arena_new(&pipeline->arena, terms, sizeof(View), pipeline->error);
        slots[i].batches = arena_new(&pipeline->arena, terms, sizeof(DeviceBatch), pipeline->error);
    }
    if (!has_failed(pipeline))
        pipeline->slots = slots;
    return pipeline->slots != NULL;
}

static bool take_slab(Pipeline *pipeline) {
    const Pass *pass = pipeline->run->needs.pass;
    const Resumed *resumed = pipeline->settings->resumed;
    const Ranks *ranks = pipeline->settings->ranks;
    pipeline->voxels_left =
        (double)(box_voxels(&pass->whole) - resumed_voxels(resumed)) / ranks->size;

    pipeline->slab =
        slab_deal(pass, resumed->boxes, resumed->count, ranks->rank, ranks->size, pipeline->error);
    if (!pipeline->slab)
        return false;
    pipeline->voxel_weight =
        pipeline->voxels_left / (double)max_i64(1, slab_voxels(pipeline->slab));
    pipeline->counts->blocks_resumed = slab_blocks_resumed(pipeline->slab);
    return slab_next(pipeline->slab, &pipeline->next, pipeline->error);
}

bool pipeline_run(PassRun *run, const PipelineSettings *settings, PassCounts *counts,
                  Error *error) {
    const Pass *pass = run->needs.pass;
    const Ranks *ranks = settings->ranks;
    run->needs.slots = (int)min_i64(pass->slots, pass_rank_parts(pass, ranks->size));
    *counts = (PassCounts){0};
    Pipeline pipeline = {.run = run,
                         .settings = settings,
                         .counts = counts,
                         .error = error,
                         .has_call = pass_has_call(pass, true),
                         .saved_at = clock_seconds(),
                         .save_period = writer_collective_period(),
                         .rounds.ranks = ranks};
    // A rank that fails here, or has no block to make, must still attend the rounds.
    if (take_slab(&pipeline) && may_start_block(&pipeline) && make_slots(&pipeline))
        (void)pass_run_prepare_host(run, error);
    work_until_all_end(&pipeline);
    pass_run_drain_queues(run, error);
    if (has_failed(&pipeline)) // Half-made buffers must not serve the batch's next output.
        (void)workspace_release(&run->context->workspace, run->context->workers.pool, error);
    slab_free(pipeline.slab);
    arena_free(&pipeline.arena);

    if (!ranks_agree(ranks, !has_failed(&pipeline), error))
        return false;
    return !pipeline.rounds.result.unfinished || stop_error(pipeline.rounds.heard_stop, error);
}
