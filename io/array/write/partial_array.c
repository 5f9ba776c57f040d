#include "io/array/write/partial_array.h"

#include "core/hash.h"
#include "io/resume/partial_files.h"

bool array_is_scratch(const PartialArray *array) {
    return partial_is_scratch(array->number);
}

bool array_is_spread(const PartialArray *array) {
    return array->format->folder != NULL;
}

bool array_omits_zeros(const PartialArray *array) {
    return array_is_spread(array) && array->format->folder->omits_empty_chunks;
}

bool array_spans_nodes(const PartialArray *array) {
    return !array->file.ranks->one_node && array->file.ranks->size > 1;
}

bool array_appends(const PartialArray *array) {
    return array->file.array.storage.chunked && array->setup.method != WRITE_COLLECTIVE &&
           !array_is_spread(array);
}

uint64_t array_layout(const ArraySpec *array) {
    const Storage *storage = &array->storage;
    uint64_t hash =
        hash_word(hash_word(HASH_START, (uint64_t)array->shape.rank), array_stored_type(array));
    for (int axis = 0; axis < AXES; axis++)
        hash = hash_word(hash, (uint64_t)array->shape.length[axis]);
    for (int axis = 0; axis < AXES && storage->per_file[axis] > 0; axis++)
        hash = hash_word(hash, (uint64_t)storage->per_file[axis]);
    if (!storage->chunked)
        return hash;
    for (int axis = 0; axis < AXES; axis++)
        hash = hash_word(hash, (uint64_t)storage->chunk[axis]);
    hash = hash_word(hash_word(hash, storage->compression), storage->shuffle);
    if (storage->framing == FRAMING_USUAL && !storage->predictor)
        return hash; // Partial outputs of format 1 have this hash.
    return hash_word(hash_word(hash, storage->framing), storage->predictor);
}

JournalledArray array_journalled(const PartialArray *array) {
    const ArraySpec *spec = &array->file.array;
    return (JournalledArray){.output = array->file.output->file,
                             .state = array->state,
                             .number = array->number,
                             .layout = array_layout(spec),
                             .token = array->setup.token ^ array->contents,
                             .whole = shape_box(&spec->shape),
                             .chunk_count = array_chunk_count(spec)};
}

bool array_journal_batch(const PartialArray *array, const EncodedBatch *batch, int64_t home,
                         int64_t offset, Error *error) {
    for (int64_t i = 0; i < batch->count; i++) {
        const EncodedChunk *chunk = &batch->chunks[i];
        ChunkPlace place = {chunk->number, home, offset, chunk->bytes};
        if (chunk->bytes > 0 && !journal_add_chunk(array->journal, &place, error))
            return false;
        offset += chunk->bytes;
    }
    return true;
}
