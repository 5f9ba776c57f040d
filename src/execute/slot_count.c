#include "src/execute/slot_count.h"

static uint32_t *host_counts(const Slot *slot, const PassRun *run) {
    return (uint32_t *)workspace_host_buffer(&run->context->workspace, &run->needs, slot->number,
                                             run->needs.pass->term_count - 1);
}

bool slot_count(const Slot *slot, const PassRun *run, Error *error) {
    if (!slot->is_counted_on_device || !part_is_last(&slot->part))
        return true;
    const Workspace *space = &run->context->workspace;
    int last = run->needs.pass->term_count - 1;
    const Buffer *buffer = workspace_buffer(space, &run->needs, slot->number, last);
    DType type = slot->views[last].type;
    BufferLayout rows = buffer_rows(buffer, type, &slot->block);
    DigitCounting counting = {
        .query = run->consumer.query,
        .rows = buffer->data,
        .pitch = buffer->pitch,
        .row_voxels = rows.row_bytes / dtype_size(type),
        .row_count = rows.rows,
        .voxel_bytes = dtype_size(type),
        .scratch = (uint32_t *)workspace_coder_scratch(space, &run->needs, slot->number),
        .counts = host_counts(slot, run)};
    context_account(run->context, PHASE_KERNEL, 0, rows.row_bytes * rows.rows);
    return space->backend->count_digits(space->queues[slot->number], &counting, error);
}

bool slot_store_counts(Slot *slot, const PassRun *run, Error *error) {
    slot_enter(slot, run, SLOT_STORING);
    return run->consumer.start_counted(run->consumer.context, host_counts(slot, run), &slot->group,
                                       error);
}
