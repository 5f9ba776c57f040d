#include "io/array/output_spec.h"

DType array_stored_type(const ArraySpec *array) {
    const MetadataSpec *metadata = array->metadata;
    return metadata && metadata->keeps_other_sign ? metadata->input->stored_type : array->type;
}

int64_t array_bytes(const ArraySpec *array) {
    return extent_voxels(array->shape.length) * dtype_size(array->type);
}

int64_t array_chunk_bytes(const ArraySpec *array) {
    return extent_voxels(array->storage.chunk) * dtype_size(array->type);
}

int64_t array_chunk_count(const ArraySpec *array) {
    Box whole = shape_box(&array->shape);
    return array->storage.chunked ? box_tile_count(&whole, array->storage.chunk) : 0;
}

Box array_chunk_box(const ArraySpec *array, int64_t number) {
    Box whole = shape_box(&array->shape);
    return box_tile(&whole, array->storage.chunk, number);
}

int64_t array_chunk_number(const ArraySpec *array, const Box *chunk) {
    int64_t number = 0;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t length = array->storage.chunk[axis];
        number =
            number * divide_up(array->shape.length[axis], length) + chunk->start[axis] / length;
    }
    return number;
}

Encoding array_encoding(const ArraySpec *array) {
    return (Encoding){.chunk_bytes = array_chunk_bytes(array),
                      .element_bytes = dtype_size(array->type),
                      .shuffle = array->storage.shuffle,
                      .compression = array->storage.compression,
                      .level = array->storage.level,
                      .framing = array->storage.framing,
                      .predicted_row =
                          array->storage.predictor ? array->storage.chunk[LAST_AXIS] : 0};
}

Path array_folder(const ArraySpec *array, const char *root) {
    return array->dataset ? path_printf("%s/%s", root, array->dataset) : path_printf("%s", root);
}
