#include "io/formats/zarr/read/parse.h"

#include "io/formats/zarr/read/codecs.h"
#include "io/formats/zarr/read/voxel_type.h"

#include <string.h>

static const json_t *field(const ArrayParser *parser, const char *key) {
    return json_object_get(parser->node->metadata, key);
}

static bool read_shape(const ArrayParser *parser) {
    const json_t *shape = field(parser, "shape");
    size_t rank = json_array_size(shape);
    if (rank > AXES)
        return error_refuse(parser->error, "'%s' describes %zu axes, and the limit is %d",
                            parser->node->file.text, rank, AXES);
    int64_t lengths[AXES] = {0};
    bool ok = json_is_array(shape);
    for (size_t i = 0; ok && i < rank; i++) {
        lengths[i] = json_integer_value(json_array_get(shape, i));
        ok = json_is_integer(json_array_get(shape, i)) && lengths[i] >= 0;
    }
    if (!ok)
        return field_refuse(parser, "shape", shape, "a list of lengths");
    parser->array->shape = shape_make((int)rank, lengths);
    return true;
}

static bool read_separator(const ArrayParser *parser, const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    const char *text = document_text(object, key);
    if (document_lacks(value))
        text = parser->array->has_key_prefix ? "/" : ".";
    parser->array->separator = text[0];
    return strcmp(text, "/") == 0 || strcmp(text, ".") == 0 ||
           field_refuse(parser, key, value, "\"/\" or \".\"");
}

static bool read_layout_2(const ArrayParser *parser) {
    return field_read_extent(parser, "chunks", field(parser, "chunks"), parser->array->cell) &&
           read_separator(parser, parser->node->metadata, "dimension_separator");
}

static bool read_layout_3(const ArrayParser *parser) {
    const json_t *grid = field(parser, "chunk_grid"), *keys = field(parser, "chunk_key_encoding");
    const json_t *transformer = json_array_get(field(parser, "storage_transformers"), 0);
    if (!*extension_name(grid))
        return field_refuse(parser, "chunk_grid", grid, "an object with a name");
    if (strcmp(extension_name(grid), "regular") != 0)
        return field_refuse_unknown(parser, "chunk grid", extension_name(grid));
    if (transformer)
        return field_refuse_unknown(parser, "storage transformer", extension_name(transformer));
    parser->array->has_key_prefix = !keys || strcmp(extension_name(keys), "default") == 0;
    if (!parser->array->has_key_prefix && strcmp(extension_name(keys), "v2") != 0)
        return field_refuse_unknown(parser, "chunk key encoding", extension_name(keys));
    return read_separator(parser, extension_settings(keys), "separator") &&
           field_read_extent(parser, "chunk_shape",
                             json_object_get(extension_settings(grid), "chunk_shape"),
                             parser->array->cell);
}

// The overhang of the last cells counts, so that no size or index can overflow later.
static bool check_size(const ArrayParser *parser) {
    const ZarrArray *array = parser->array;
    double bytes = dtype_size(array->type);
    for (int axis = 0; axis < AXES; axis++) {
        int64_t cells = (max_i64(1, array->shape.length[axis]) - 1) / array->cell[axis] + 1;
        bytes *= (double)cells * (double)array->cell[axis];
    }
    return bytes <= 0x1p60 ||
           error_refuse(parser->error, "'%s' describes more than the limit of 1 EiB",
                        parser->node->file.text);
}

bool zarr_array_parse(const ZarrNode *node, ZarrArray *array, Error *error) {
    ArrayParser parser = {node, array, error};
    *array = (ZarrArray){0};
    return read_shape(&parser) && voxel_type_read(&parser) &&
           (node->version == 2 ? read_layout_2 : read_layout_3)(&parser) && check_size(&parser) &&
           zarr_codecs_read(&parser);
}
