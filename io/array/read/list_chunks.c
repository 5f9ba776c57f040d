#include "io/array/read/list_chunks.h"

#include "core/memory.h"
#include "io/array/read/device_coding.h"

#include <stdlib.h>

// Finds the box of a dense view that has the same voxels as `part`, whose own box may be in a
// source's indices. There is none if `part` skips voxels, or has its axes in another order.
static bool find_place(const View *dense, const View *part, Box *place) {
    int64_t offset = part->data - dense->data;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t index = offset / dense->stride[axis], count = part->box.count[axis];
        offset %= dense->stride[axis];
        if (index + count > dense->box.count[axis] ||
            (count > 1 && part->stride[axis] != dense->stride[axis]))
            return false;
        place->start[axis] = dense->box.start[axis] + index;
        place->count[axis] = count;
    }
    return true;
}

static bool list_can_take(const ChunkList *list, const Source *source, const LocatedChunk *chunk) {
    const DeviceBatch *batch = &list->batch;
    ChunkCoding coding;
    return chunk->state == CHUNK_STORED && chunk->skipped == 0 &&
           batch->count < list->most_chunks &&
           chunk->size <= list->most_stored_bytes - batch->stored_bytes &&
           device_coding_of_chain(source, chunk->chain, &coding) &&
           device_codings_are_equal(&coding, &batch->coding);
}

static bool list_add_range(ChunkList *list, Source *source, const LocatedChunk *chunk,
                           const FileIndex *index, Error *error) {
    StoredRange range = {source, chunk->file, .offset = chunk->offset, .bytes = chunk->size};
    if (index) {
        range.cell = index->cell;
        range.indexed = index->file;
    }
    StoredRange *last = list->range_count > 0 ? &list->ranges[list->range_count - 1] : NULL;
    if (last && last->source == source && last->file == range.file && last->cell == range.cell &&
        last->offset + last->bytes == chunk->offset) {
        last->bytes += chunk->size;
        return true;
    }
    StoredRange *ranges =
        memory_grow(list->ranges, list->range_count, &list->range_capacity, sizeof *ranges, error);
    if (!ranges)
        return false;
    list->ranges = ranges;
    ranges[list->range_count++] = range;
    return true;
}

// `whole` and `wanted` are in the source's indices, and `place` is where `wanted` goes. The rest of
// the chunk is trimmed off, since the voxels beside that place may belong to another source.
static StoredChunk place_chunk(const Box *whole, const Box *wanted, const Box *place) {
    StoredChunk chunk = {0};
    for (int axis = 0; axis < AXES; axis++) {
        int64_t before = wanted->start[axis] - whole->start[axis];
        int64_t after = whole->count[axis] - before - wanted->count[axis];
        chunk.corner[axis] = place->start[axis] - before;
        chunk.trim_before[axis] = (int32_t)max_i64(0, before);
        chunk.trim_after[axis] = (int32_t)max_i64(0, after);
    }
    return chunk;
}

// A device's decoders want whole chunks, so one that may be short is left to the cores.
bool chunk_list_add_one(ChunkList *list, Source *source, const LocatedChunk *chunk,
                        const FileIndex *index, const Box *whole, const View *into, Error *error) {
    Box place;
    if (!find_place(&list->batch.voxels, into, &place) || !list_can_take(list, source, chunk) ||
        source_spare_bytes(source, whole) > 0) {
        list->is_unusable = true;
        return true;
    }
    if (!list_add_range(list, source, chunk, index, error))
        return false;
    StoredChunk stored = place_chunk(whole, &into->box, &place);
    stored.offset = list->batch.stored_bytes;
    stored.bytes = chunk->size;
    list->batch.chunks[list->batch.count++] = stored;
    list->batch.stored_bytes += chunk->size;
    return true;
}

bool chunk_list_add(ChunkList *list, Source *source, const ChunkBatch *batch, const View *into,
                    Error *error) {
    for (int i = 0; i < batch->count && !list->is_unusable; i++) {
        Box whole = chunk_batch_box(batch, &batch->chunk[i]);
        if (!chunk_list_add_one(list, source, &batch->chunk[i], NULL, &whole, into, error))
            return false;
    }
    return true;
}

void chunk_list_free(ChunkList *list) {
    free(list->ranges);
    list->ranges = NULL;
    list->range_count = list->range_capacity = 0;
}
