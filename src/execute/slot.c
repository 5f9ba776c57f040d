#include "src/execute/slot.h"

#include "src/execute/by_product.h"
#include "src/execute/call.h"
#include "src/execute/leaf.h"
#include "src/plan/part_kernels.h"
#include "src/plan/strips.h"

#include <string.h>

static const Backend *backend_of(const PassRun *run) {
    return run->context->workspace.backend;
}

static Queue *queue_of(const Slot *slot, const PassRun *run) {
    return run->context->workspace.queues[slot->number];
}

static int last_term(const PassRun *run) {
    return run->needs.pass->term_count - 1;
}

static const Buffer *buffer_of(const Slot *slot, const PassRun *run, int term) {
    return workspace_buffer(&run->context->workspace, &run->needs, slot->number, term);
}

static View host_view(const Slot *slot, const PassRun *run, int term) {
    char *data = workspace_host_buffer(&run->context->workspace, &run->needs, slot->number, term);
    return view_dense(data, pass_run_node(run, term)->type, &slot->boxes[term]);
}

static int64_t view_bytes(const View *view) {
    return box_voxels(&view->box) * dtype_size(view->type);
}

void slot_enter(Slot *slot, const PassRun *run, SlotState state) {
    static const char *const range_names[] = {[SLOT_READING] = "read",
                                              [SLOT_DECODING] = "decode",
                                              [SLOT_COMPUTING] = "compute",
                                              [SLOT_CHECKING] = "check",
                                              [SLOT_STORING] = "write"};
    if (range_names[slot->state])
        backend_of(run)->range_end(slot->range);
    if (range_names[state])
        slot->range = backend_of(run)->range_begin(range_names[state]);
    slot->state = state;
    slot->group = slot->by_product_group = (TaskGroup){0};
}

// Finds the box that each term needs, and which leaves still hold that box from the slot's last
// block. So an operand that is the same for every block, such as a flat field, is read once a slot.
static void find_boxes(Slot *slot, const PassRun *run, int64_t part) {
    const Pass *pass = run->needs.pass;
    Box boxes[MAX_TERMS];
    slot->part = part_walk(run->needs.graph, pass, &slot->block, part, REACH_EXACT, boxes);
    for (int term = 0; term < pass->term_count; term++) {
        slot->is_kept[term] = leaf_is_kept(pass, term, &slot->boxes[term], &boxes[term]);
        slot->boxes[term] = boxes[term];
        slot->batches[term].count = 0;
    }
}

bool slot_read(Slot *slot, const PassRun *run, const Box *block, int64_t part, CodecSite site,
               Error *error) {
    const Pass *pass = run->needs.pass;
    slot_enter(slot, run, SLOT_READING);
    slot->losses = (Losses){0};
    slot->is_encoded = false;
    slot->block = *block;
    // While CUDA starts, the cores count whatever needs no kernel.
    slot->is_counted_on_device = pass->counting_bytes > 0 &&
                                 (last_term(run) > 0 || !device_is_starting(&run->context->device));
    find_boxes(slot, run, part);
    for (int term = 0; term < pass->term_count; term++) {
        View host = host_view(slot, run, term);
        if (!pass->terms[term].is_leaf || view_bytes(&host) == 0 || slot->is_kept[term])
            continue;
        if (run->context->poisons)
            memset(host.data, POISON_BYTE, (size_t)view_bytes(&host));
        DeviceBatch *batch = &slot->batches[term];
        if (site == SITE_GPU && term_decodes_on_device(&pass->terms[term]) &&
            !leaf_start_fetching(run, slot->boxes, term, &host, &slot->group, batch, error))
            return false;
        if (batch->count == 0 &&
            !leaf_start_reading(run, slot->boxes, term, &host, &slot->group, error))
            return false;
    }
    return true;
}

bool slot_fill(const Slot *slot, const PassRun *run, int byte, Error *error) {
    // Buffers that the slots share are filled only by the slot that is computing, or by slot 0,
    // which is the first to use them.
    bool has_turn = slot->state == SLOT_COMPUTING || slot->number == 0;
    for (int term = 0; term <= last_term(run); term++) {
        const Buffer *buffer = buffer_of(slot, run, term);
        if (!buffer || slot->is_kept[term] || (term_is_shared(run->needs.pass, term) && !has_turn))
            continue;
        if (!backend_of(run)->fill(queue_of(slot, run), buffer, byte, error))
            return false;
        context_account(run->context, PHASE_ZERO, 0, buffer_layout_bytes(&buffer->layout));
    }
    return true;
}

static void account_totals(Slot *slot, const PassRun *run, const QueueTotals *totals) {
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        context_account(run->context, (Phase)phase, totals->seconds[phase], 0);
    slot->losses.saturated += totals->losses.saturated;
    slot->losses.non_finite += totals->losses.non_finite;
}

static bool call_function(Slot *slot, const PassRun *run, int term, Error *error) {
    const Call *call = pass_run_node(run, term)->stage.call;
    if (!call)
        return true;
    int source = term_source(run->needs.pass, term);
    CallSite site = {backend_of(run), queue_of(slot, run), run->context->device.number,
                     buffer_of(slot, run, source), slot->views[source]};
    QueueTotals totals = {0};
    bool ok = call_run(call, &site, &totals, error);
    account_totals(slot, run, &totals);
    return ok;
}

static bool launch_stage(Slot *slot, const PassRun *run, int term, Error *error) {
    const BufferNeeds *needs = &run->needs;
    const Buffer *totals = workspace_totals(&run->context->workspace, needs, term);
    Kernel kernels[MAX_PART_KERNELS];
    int count =
        part_kernels(needs->graph, needs->pass, &slot->part, term, slot->views, totals, kernels);
    if (count == 0)
        return true;
    if (!call_function(slot, run, term, error))
        return false;
    const Term *stage = &needs->pass->terms[term];
    int64_t bytes =
        view_bytes(&slot->views[term]) + view_bytes(&slot->views[stage->input[INPUT_SOURCE]]);
    for (int i = stage_primitive_inputs(&pass_run_node(run, term)->stage); i < stage->input_count;
         i++)
        bytes += view_bytes(&slot->views[stage->input[i]]);
    context_account(run->context, PHASE_KERNEL, 0, bytes);
    for (int i = 0; i < count; i++)
        if (!backend_of(run)->launch(queue_of(slot, run), &kernels[i], error))
            return false;
    return true;
}

// Queues the upload of a leaf, or the kernels of a stage. A term with no buffer on the back end is
// used where it lies on the host.
static bool enqueue_term(Slot *slot, const PassRun *run, int term, Error *error) {
    const Backend *backend = backend_of(run);
    const Buffer *buffer = buffer_of(slot, run, term);
    View host = host_view(slot, run, term);
    slot->views[term] = buffer ? buffer_view(buffer, host.type, &host.box) : host;
    if (!run->needs.pass->terms[term].is_leaf)
        return launch_stage(slot, run, term, error);
    if (!buffer || view_bytes(&host) == 0 || slot->is_kept[term])
        return true;
    context_account(run->context, PHASE_UPLOAD, 0, view_bytes(&host));
    return backend->upload(queue_of(slot, run), buffer, &host, error);
}

static bool enqueue_download(const Slot *slot, const PassRun *run, Error *error) {
    const Buffer *buffer = buffer_of(slot, run, last_term(run));
    View host = host_view(slot, run, last_term(run));
    bool host_has_block = last_term(run) == 0 && !slot->is_kept[0]; // The cores have read it.
    if (!buffer || host_has_block)
        return true;
    context_account(run->context, PHASE_DOWNLOAD, 0, view_bytes(&host));
    return backend_of(run)->download(queue_of(slot, run), &host, buffer, error);
}

bool slot_download(Slot *slot, const PassRun *run, Error *error) {
    slot_enter(slot, run, SLOT_COMPUTING);
    return enqueue_download(slot, run, error);
}

static bool poison_results(const Slot *slot, const PassRun *run, Error *error) {
    View block = host_view(slot, run, last_term(run));
    if (last_term(run) > 0) // Otherwise the block is what was read.
        memset(block.data, POISON_BYTE, (size_t)view_bytes(&block));
    return slot_fill(slot, run, POISON_BYTE, error);
}

bool slot_uses_backend(const Slot *slot, const PassRun *run) {
    return last_term(run) > 0 || pass_encodes_on_device(run->needs.pass) || run->by_product ||
           slot->is_counted_on_device || slot->batches[0].count > 0 || slot->is_kept[0];
}

bool slot_compute(Slot *slot, const PassRun *run, Error *error) {
    if (!slot_uses_backend(slot, run)) {
        slot_enter(slot, run, SLOT_COMPUTED); // What was read is the block.
        return true;
    }
    slot_enter(slot, run, SLOT_COMPUTING);
    if (run->context->poisons && !poison_results(slot, run, error))
        return false;
    for (int term = 0; term <= last_term(run); term++)
        if (!enqueue_term(slot, run, term, error))
            return false;
    if (!part_is_last(&slot->part))
        return true;
    bool stays = pass_encodes_on_device(run->needs.pass) || slot->is_counted_on_device;
    return by_product_compute(run, slot->number, &slot->views[last_term(run)], error) &&
           (stays || enqueue_download(slot, run, error));
}

bool slot_begin_storing(Slot *slot, const PassRun *run, Error *error) {
    slot_enter(slot, run, SLOT_STORING);
    return by_product_store(run, slot->number, &slot->block, &slot->by_product_group, error);
}

bool slot_store(Slot *slot, const PassRun *run, Error *error) {
    View block = host_view(slot, run, last_term(run));
    return slot_begin_storing(slot, run, error) &&
           run->consumer.start(run->consumer.context, &block, &slot->group, error);
}

static bool poll_queue(Slot *slot, const PassRun *run, Error *error) {
    QueueTotals totals = {0};
    bool idle = false;
    if (!backend_of(run)->poll(queue_of(slot, run), false, &idle, &totals, error))
        return true;
    account_totals(slot, run, &totals);
    return idle;
}

static void settle_group(TaskGroup *group, const PassRun *run, Phase phase, Error *error) {
    if (pool_wait(run->context->workers.pool, group, error) && phase == PHASE_READ)
        (void)read_context_check_files(run->context->reading, error);
    context_account(run->context, phase, group->seconds, group->bytes);
    context_count_chunks(run->context, phase == PHASE_READ ? CODING_DECODE : CODING_ENCODE,
                         SITE_CPU, group->coded);
}

static bool poll_group(Slot *slot, const PassRun *run, Phase phase, Error *error) {
    Pool *pool = run->context->workers.pool;
    if (!pool_finished(pool, &slot->group) || !pool_finished(pool, &slot->by_product_group))
        return false;
    settle_group(&slot->group, run, phase, error);
    settle_group(&slot->by_product_group, run, PHASE_WRITE, error);
    return true;
}

bool slot_poll(Slot *slot, const PassRun *run, Error *error) {
    switch (slot->state) {
    case SLOT_READING: return poll_group(slot, run, PHASE_READ, error);
    case SLOT_DECODING:
    case SLOT_COMPUTING: return poll_queue(slot, run, error);
    case SLOT_CHECKING:
    case SLOT_STORING: return poll_group(slot, run, run->consumer.phase, error);
    default: return true;
    }
}
