#include "src/execute/slot_encode.h"

#include "io/array/output_spec.h"
#include "src/plan/encoding.h"

#include <string.h>

// The parts of a slot's area (see DeviceEncoding). The device and the writer each have a table of
// the chunks in their own terms.
typedef struct {
    StoredChunk *for_device;
    EncodedChunk *for_writer;
    char *streams, *end;
} EncodingArea;

_Static_assert(sizeof(StoredChunk) + sizeof(EncodedChunk) <= ENCODED_ENTRY_BYTES, "room for both");

static EncodingArea area_of(const PassRun *run, int slot) {
    const DeviceEncoding *encoding = &run->needs.pass->encoding;
    char *start = workspace_encoding_area(&run->context->workspace, &run->needs, slot);
    EncodingArea area = {.for_device = (StoredChunk *)start, .end = start + encoding->area_bytes};
    area.for_writer = (EncodedChunk *)(area.for_device + encoding->chunks);
    area.streams = start + round_up(encoding->chunks * ENCODED_ENTRY_BYTES, HOST_BUFFER_UNIT);
    return area;
}

static ArraySpec output_array(const Graph *graph) {
    const Node *output = graph_output(graph);
    return (ArraySpec){.shape = output->shape, .type = output->type, .storage = graph->storage};
}

SizeGuard output_size_guard(const Graph *graph, const char *file, int ranks) {
    ArraySpec array = output_array(graph);
    return (SizeGuard){.encoding = array_encoding(&array),
                       .file = file,
                       .rank_chunks = array_chunk_count(&array) / ranks};
}

bool slot_encode(Slot *slot, const PassRun *run, Error *error) {
    if (!pass_encodes_on_device(run->needs.pass) || !part_is_last(&slot->part))
        return true;
    const View *voxels = &slot->views[run->needs.pass->term_count - 1];
    const Workspace *space = &run->context->workspace;
    EncodingArea area = area_of(run, slot->number);
    DeviceBatch batch = {.coding = output_coding(run->needs.graph),
                         .voxels = *voxels,
                         .chunks = area.for_device,
                         .stored = (uint8_t *)area.streams,
                         .stored_bytes = area.end - area.streams,
                         .scratch = workspace_coder_scratch(space, &run->needs, slot->number)};
    batch.count = box_tile_count(&voxels->box, batch.coding.chunk);
    for (int64_t i = 0; i < batch.count; i++) {
        batch.chunks[i] = (StoredChunk){0};
        Box chunk = box_tile(&voxels->box, batch.coding.chunk, i);
        memcpy(batch.chunks[i].corner, chunk.start, sizeof chunk.start);
    }
    slot->is_encoded = true;
    return space->backend->encode(space->queues[slot->number], &batch, error);
}

static EncodedBatch collect_chunks(const Slot *slot, const PassRun *run) {
    ArraySpec array = output_array(run->needs.graph);
    EncodingArea area = area_of(run, slot->number);
    EncodedBatch batch = {.data = area.streams,
                          .chunks = area.for_writer,
                          .count = box_tile_count(&slot->block, array.storage.chunk)};
    for (int64_t i = 0; i < batch.count; i++) {
        Box chunk = {0};
        memcpy(chunk.start, area.for_device[i].corner, sizeof chunk.start);
        area.for_writer[i] =
            (EncodedChunk){array_chunk_number(&array, &chunk), area.for_device[i].bytes};
        batch.bytes += area.for_device[i].bytes;
    }
    return batch;
}

bool slot_check_size(Slot *slot, const PassRun *run, Error *error) {
    slot_enter(slot, run, SLOT_CHECKING);
    slot->encoded = collect_chunks(slot, run);
    return size_guard_sample(run->size_guard, &slot->encoded, &slot->samples,
                             &run->context->workers, &slot->group, error);
}

bool slot_store_encoded(Slot *slot, const PassRun *run, Error *error) {
    const EncodedBatch *batch = &slot->encoded;
    int64_t bytes = batch->count * run->size_guard->encoding.chunk_bytes;
    slot->is_encoded = false;
    if (!size_guard_accepts(run->size_guard, batch, &slot->samples)) {
        context_account(run->context, PHASE_ENCODE, 0, bytes);
        return slot_download(slot, run, error);
    }
    context_count_chunks(run->context, CODING_ENCODE, SITE_GPU, (ChunkCount){batch->count, bytes});
    return slot_begin_storing(slot, run, error) &&
           run->consumer.start_encoded(run->consumer.context, batch, &slot->group, error);
}

void slot_note_size(const Slot *slot, const PassRun *run) {
    if (pass_encodes_on_device(run->needs.pass) && slot->group.coded.chunks > 0)
        size_guard_learn(run->size_guard, &slot->encoded, slot->group.bytes);
}
