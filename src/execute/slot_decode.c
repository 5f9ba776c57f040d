#include "src/execute/slot_decode.h"

#include "src/execute/leaf.h"

bool slot_has_stored_chunks(const Slot *slot, const PassRun *run) {
    for (int term = 0; term < run->needs.pass->term_count; term++)
        if (slot->batches[term].count > 0)
            return true;
    return false;
}

// The leaves are decoded one after another, so they share the slot's scratch memory.
static bool decode_leaf(const Slot *slot, const PassRun *run, int term, Error *error) {
    const Workspace *space = &run->context->workspace;
    const Buffer *buffer = workspace_buffer(space, &run->needs, slot->number, term);
    Queue *queue = space->queues[slot->number];
    DeviceBatch batch = slot->batches[term];
    batch.voxels = buffer_view(buffer, batch.voxels.type, &batch.voxels.box);
    batch.scratch = workspace_coder_scratch(space, &run->needs, slot->number);
    return (!run->context->poisons || space->backend->fill(queue, buffer, POISON_BYTE, error)) &&
           space->backend->decode(queue, &batch, error);
}

bool slot_decode(Slot *slot, const PassRun *run, Error *error) {
    slot_enter(slot, run, SLOT_DECODING);
    for (int term = 0; term < run->needs.pass->term_count; term++)
        if (slot->batches[term].count > 0 && !decode_leaf(slot, run, term, error))
            return false;
    return true;
}

static bool batch_was_declined(const DeviceBatch *batch) {
    for (int64_t i = 0; i < batch->count; i++)
        if (batch->chunks[i].is_declined)
            return true;
    return false;
}

bool slot_read_declined(Slot *slot, const PassRun *run, Error *error) {
    slot_enter(slot, run, SLOT_READING);
    for (int term = 0; term < run->needs.pass->term_count; term++) {
        DeviceBatch batch = slot->batches[term];
        if (batch.count == 0)
            continue;
        slot->batches[term].count = 0;
        slot->is_kept[term] = !batch_was_declined(&batch);
        ChunkCount decoded = {batch.count, batch.count * coding_chunk_bytes(&batch.coding)};
        if (slot->is_kept[term])
            context_count_chunks(run->context, CODING_DECODE, SITE_GPU, decoded);
        else if (!leaf_start_reading(run, slot->boxes, term, &batch.voxels, &slot->group, error))
            return false;
    }
    return true;
}
