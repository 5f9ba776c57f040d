#include "src/report/json_parts.h"

#include <stdlib.h>

json_t *shape_json(const Shape *shape) {
    if (shape->rank < 0)
        return json_null();
    json_t *lengths = json_array();
    for (int axis = AXES - shape->rank; axis < AXES; axis++)
        lengths = array_with(lengths, json_integer(shape->length[axis]));
    return lengths;
}

bool json_print(json_t *json, FILE *stream) {
    bool is_printed =
        json && json_dumpf(json, stream, JSON_INDENT(1) | JSON_REAL_PRECISION(PRINTED_DIGITS)) == 0;
    json_decref(json);
    if (is_printed)
        fputc('\n', stream);
    return is_printed || ferror(stream);
}
