#include "io/array/write/array.h"

#include "core/hash.h"
#include "io/formats/hdf5/util.h"

int64_t array_bytes(const Array *array) {
    return extent_voxels(array->shape.length) * dtype_size(array->type);
}

int64_t array_chunk_bytes(const Array *array) {
    return extent_voxels(array->storage.chunk) * dtype_size(array->type);
}

int64_t array_chunk_count(const Array *array) {
    Box whole = shape_box(&array->shape);
    return array->storage.chunked ? box_tile_count(&whole, array->storage.chunk) : 0;
}

void array_chunk_corner(const Array *array, int64_t number, hsize_t *corner) {
    Box whole = shape_box(&array->shape), chunk = box_tile(&whole, array->storage.chunk, number);
    hdf5_dims(chunk.start, array->shape.rank, corner);
}

bool array_spans_nodes(const Array *array) {
    return !array->ranks->one_node && array->ranks->size > 1;
}

bool array_appends(const Array *array) {
    return array->storage.chunked && array->method != METHOD_COLLECTIVE;
}

uint64_t array_layout(const Array *array) {
    const Storage *storage = &array->storage;
    uint64_t hash = hash_word(hash_word(HASH_START, (uint64_t)array->shape.rank), array->type);
    for (int axis = 0; axis < AXES; axis++)
        hash = hash_word(hash, (uint64_t)array->shape.length[axis]);
    if (!storage->chunked)
        return hash;
    for (int axis = 0; axis < AXES; axis++)
        hash = hash_word(hash, (uint64_t)storage->chunk[axis]);
    return hash_word(hash_word(hash, storage->compression), storage->shuffle);
}

JournalledArray array_journalled(const Array *array) {
    return (JournalledArray){.output = array->output,
                             .state = array->state,
                             .number = array->number,
                             .layout = array_layout(array),
                             .token = array->token,
                             .whole = shape_box(&array->shape),
                             .chunk_count = array_chunk_count(array)};
}
