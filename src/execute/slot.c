#include "src/execute/slot.h"

#include "src/plan/part_kernels.h"
#include "src/plan/strips.h"

#include <string.h>

// Far from any test's data in every type: -1.7e38 as float32, NaN as float16.
enum { POISON_BYTE = 0xfe };

static const Backend *backend_of(const Route *route) {
    return route->context->workspace.backend;
}

static Queue *queue_of(const Slot *slot, const Route *route) {
    return route->context->workspace.queues[slot->number];
}

static int last_term(const Route *route) {
    return route->demand.pass->term_count - 1;
}

static const Node *node_of(const Route *route, int term) {
    return &route->demand.graph->nodes[route->demand.pass->terms[term].node];
}

static const Buffer *buffer_of(const Slot *slot, const Route *route, int term) {
    return workspace_buffer(&route->context->workspace, &route->demand, slot->number, term);
}

static View host_view(const Slot *slot, const Route *route, int term) {
    char *data =
        workspace_host_buffer(&route->context->workspace, &route->demand, slot->number, term);
    return view_dense(data, node_of(route, term)->type, &slot->boxes[term]);
}

static int64_t view_bytes(const View *view) {
    return box_voxels(&view->box) * dtype_size(view->type);
}

void slot_enter(Slot *slot, const Route *route, SlotState state) {
    static const char *const range_names[] = {
        [SLOT_READING] = "read", [SLOT_COMPUTING] = "compute", [SLOT_STORING] = "write"};
    if (range_names[slot->state])
        backend_of(route)->range_end(slot->range);
    if (range_names[state])
        slot->range = backend_of(route)->range_begin(range_names[state]);
    slot->state = state;
    slot->group = (TaskGroup){0};
}

// The part of a dataset is gathered from it run by run. A scratch file holds the part as it is.
static bool read_box(Slot *slot, const Route *route, int term, const View *into, Error *error) {
    const Node *node = node_of(route, term);
    Reader *reader = route->reader_of_node[route->demand.pass->terms[term].node];
    const Workers *workers = &route->context->workers;
    const DatasetInfo *stored = reader_info(reader);
    if (!node->picks || stored != route->demand.graph->datasets[node->dataset])
        return reader_start(reader, into, workers, &slot->group, error);
    Box run = picks_first_run(node->picks, &into->box);
    do {
        View part = picks_run_view(node->picks, &stored->shape, into, &run);
        if (!reader_start(reader, &part, workers, &slot->group, error))
            return false;
    } while (picks_next_run(node->picks, &into->box, &run));
    return true;
}

static bool read_strips(Slot *slot, const Route *route, int term, const View *into, Error *error) {
    Strips strips = strips_of(route->demand.graph, route->demand.pass, slot->boxes, term);
    for (int64_t i = 0; i < strips.count; i++) {
        Box box = strips_box(&strips, i);
        if (box_voxels(&box) == 0)
            continue;
        View part = view_part(into, &box);
        if (!read_box(slot, route, term, &part, error))
            return false;
    }
    return true;
}

static bool read_leaf(Slot *slot, const Route *route, int term, const View *into, Error *error) {
    const Node *node = node_of(route, term);
    if (node->kind != NODE_TABLE)
        return read_strips(slot, route, term, into, error);
    Box whole = shape_box(&node->shape);
    View table = view_dense((void *)node->table, node->type, &whole);
    view_copy(into, &table, &into->box);
    return true;
}

// An operand that is broadcast along the slab, such as a flat field, is thus read once a slot.
static void find_boxes(Slot *slot, const Route *route, int64_t part) {
    const Pass *pass = route->demand.pass;
    Box boxes[MAX_TERMS];
    slot->part = part_walk(route->demand.graph, pass, &slot->block, part, REACH_EXACT, boxes);
    for (int term = 0; term < pass->term_count; term++) {
        slot->is_kept[term] = leaf_is_kept(pass, term, &slot->boxes[term], &boxes[term]);
        slot->boxes[term] = boxes[term];
    }
}

bool slot_read(Slot *slot, const Route *route, const Box *block, int64_t part, Error *error) {
    const Pass *pass = route->demand.pass;
    slot_enter(slot, route, SLOT_READING);
    slot->losses = (Losses){0};
    slot->block = *block;
    find_boxes(slot, route, part);
    for (int term = 0; term < pass->term_count; term++) {
        View host = host_view(slot, route, term);
        if (!pass->terms[term].is_leaf || view_bytes(&host) == 0 || slot->is_kept[term])
            continue;
        if (route->context->poisons)
            memset(host.data, POISON_BYTE, (size_t)view_bytes(&host));
        if (!read_leaf(slot, route, term, &host, error))
            return false;
    }
    return true;
}

bool slot_fill(const Slot *slot, const Route *route, int byte, Error *error) {
    // Shared buffers are left to the slot whose turn it is, and the first turn is slot 0's.
    bool has_turn = slot->state == SLOT_COMPUTING || slot->number == 0;
    for (int term = 0; term <= last_term(route); term++) {
        const Buffer *buffer = buffer_of(slot, route, term);
        if (!buffer || slot->is_kept[term] ||
            (term_is_shared(route->demand.pass, term) && !has_turn))
            continue;
        if (!backend_of(route)->fill(queue_of(slot, route), buffer, byte, error))
            return false;
        context_account(route->context, PHASE_ZERO, 0, buffer_layout_bytes(&buffer->layout));
    }
    return true;
}

static bool launch_stage(Slot *slot, const Route *route, int term, Error *error) {
    const Demand *demand = &route->demand;
    const Buffer *totals = workspace_totals(&route->context->workspace, demand, term);
    Kernel kernels[MAX_PART_KERNELS];
    int count =
        part_kernels(demand->graph, demand->pass, &slot->part, term, slot->views, totals, kernels);
    if (count == 0)
        return true;
    const Term *stage = &demand->pass->terms[term];
    int64_t bytes =
        view_bytes(&slot->views[term]) + view_bytes(&slot->views[stage->input[INPUT_SOURCE]]);
    for (int i = stage_primitive_inputs(&node_of(route, term)->stage); i < stage->input_count; i++)
        bytes += view_bytes(&slot->views[stage->input[i]]);
    context_account(route->context, PHASE_KERNEL, 0, bytes);
    for (int i = 0; i < count; i++)
        if (!backend_of(route)->launch(queue_of(slot, route), &kernels[i], error))
            return false;
    return true;
}

static bool enqueue_term(Slot *slot, const Route *route, int term, Error *error) {
    const Backend *backend = backend_of(route);
    const Buffer *buffer = buffer_of(slot, route, term);
    View host = host_view(slot, route, term);
    slot->views[term] = buffer ? buffer_view(buffer, host.type, &host.box) : host;
    bool is_leaf = route->demand.pass->terms[term].is_leaf;
    if (!is_leaf && !launch_stage(slot, route, term, error))
        return false;
    if (!buffer || !host.data || view_bytes(&host) == 0 || slot->is_kept[term])
        return true;
    context_account(route->context, is_leaf ? PHASE_UPLOAD : PHASE_DOWNLOAD, 0, view_bytes(&host));
    return is_leaf ? backend->upload(queue_of(slot, route), buffer, &host, error)
                   : backend->download(queue_of(slot, route), &host, buffer, error);
}

static bool poison_results(const Slot *slot, const Route *route, Error *error) {
    View block = host_view(slot, route, last_term(route));
    memset(block.data, POISON_BYTE, (size_t)view_bytes(&block));
    return slot_fill(slot, route, POISON_BYTE, error);
}

bool slot_compute(Slot *slot, const Route *route, Error *error) {
    if (last_term(route) == 0) {
        slot_enter(slot, route, SLOT_COMPUTED); // What was read is the block.
        return true;
    }
    slot_enter(slot, route, SLOT_COMPUTING);
    if (route->context->poisons && !poison_results(slot, route, error))
        return false;
    for (int term = 0; term <= last_term(route); term++)
        if (!enqueue_term(slot, route, term, error))
            return false;
    return true;
}

bool slot_store(Slot *slot, const Route *route, Error *error) {
    slot_enter(slot, route, SLOT_STORING);
    View block = host_view(slot, route, last_term(route));
    return route->consumer.start(route->consumer.context, &block, &slot->group, error);
}

static bool poll_queue(Slot *slot, const Route *route, Error *error) {
    QueueTotals totals = {0};
    bool idle = false;
    if (!backend_of(route)->poll(queue_of(slot, route), false, &idle, &totals, error))
        return true;
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        context_account(route->context, (Phase)phase, totals.seconds[phase], 0);
    slot->losses = totals.losses;
    return idle;
}

static bool poll_group(Slot *slot, const Route *route, Phase phase, Error *error) {
    Pool *pool = route->context->workers.pool;
    if (!pool_finished(pool, &slot->group))
        return false;
    if (pool_wait(pool, &slot->group, error) && phase == PHASE_READ)
        (void)read_context_check_files(route->context->reading, error);
    context_account(route->context, phase, slot->group.seconds, slot->group.bytes);
    return true;
}

bool slot_poll(Slot *slot, const Route *route, Error *error) {
    switch (slot->state) {
    case SLOT_READING: return poll_group(slot, route, PHASE_READ, error);
    case SLOT_COMPUTING: return poll_queue(slot, route, error);
    case SLOT_STORING: return poll_group(slot, route, route->consumer.phase, error);
    default: return true;
    }
}
