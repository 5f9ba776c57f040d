#include "io/formats/zarr/read/fields.h"

bool field_refuse(const ArrayParser *parser, const char *key, const json_t *value,
                  const char *must) {
    return error_refuse(parser->error, "in '%s', %s is %s, and must be %s", parser->node->file.text,
                        key, document_quote(value).text, must);
}

bool field_refuse_unknown(const ArrayParser *parser, const char *feature, const char *name) {
    return error_refuse(parser->error,
                        "'%s' needs the %s \"%s\", which volproc cannot read; save the array "
                        "without it, such as with zarr-python",
                        parser->node->file.text, feature, name);
}

bool field_read_extent(const ArrayParser *parser, const char *key, const json_t *value,
                       int64_t extent[AXES]) {
    int first = AXES - parser->array->shape.rank;
    bool ok = json_is_array(value) && json_array_size(value) == (size_t)(AXES - first);
    for (int axis = 0; ok && axis < AXES; axis++) {
        extent[axis] =
            axis < first ? 1 : json_integer_value(json_array_get(value, (size_t)(axis - first)));
        ok = extent[axis] > 0;
    }
    return ok || field_refuse(parser, key, value, "a list with a positive length for each axis");
}

const char *extension_name(const json_t *extension) {
    return json_is_string(extension) ? json_string_value(extension)
                                     : document_text(extension, "name");
}

const json_t *extension_settings(const json_t *extension) {
    return json_object_get(extension, "configuration");
}
