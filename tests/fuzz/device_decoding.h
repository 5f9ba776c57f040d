// Runs one of the device's decoders on the host, and holds it to the cores' result.
#pragma once

#include "kernels/codec/host.h"
#include "tests/unit/coding_oracle.h"

#include <string.h>

static inline void require(bool holds) {
    if (!holds)
        abort();
}

static inline uint8_t *allocate(int64_t bytes) {
    uint8_t *memory = calloc((size_t)bytes, 1);
    require(memory);
    return memory;
}

static inline DeviceBatch batch_of_one(const ChunkCoding *coding, void *voxels,
                                       StoredChunk *chunk) {
    Box box = {0};
    memcpy(box.count, coding->chunk, sizeof box.count);
    return (DeviceBatch){*coding, view_dense(voxels, coding->type, &box), chunk, .count = 1};
}

// Returns whether the device accepted the stream, and then `voxels` holds the chunk.
static inline bool decode_both_ways(const ChunkCoding *coding, Bytes stream, uint8_t *voxels) {
    StoredChunk chunk = {.bytes = (int64_t)stream.size};
    DeviceBatch batch = batch_of_one(coding, voxels, &chunk);
    batch.stored = (uint8_t *)stream.data;
    batch.stored_bytes = chunk.bytes;
    batch.scratch = (char *)allocate(decoding_scratch_bytes(coding, 1, chunk.bytes));
    require(host_decode(&batch, &(Error){0}));
    uint8_t *expected = allocate(coding_chunk_bytes(coding));
    require(chunk.is_declined ||
            (cores_decode(coding, stream, expected) &&
             memcmp(voxels, expected, (size_t)coding_chunk_bytes(coding)) == 0));
    free(expected);
    free(batch.scratch);
    return !chunk.is_declined;
}
