#include "core/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// json_string() would fail alike for bad UTF-8 and for a lack of memory.
bool text_is_utf8(const char *text) {
    json_error_t fault = {0};
    json_decref(json_pack_ex(&fault, 0, "s", text));
    return json_error_code(&fault) != json_error_invalid_utf8;
}

json_t *text_json(const char *text) {
    if (!text || text_is_utf8(text))
        return json_string(text ? text : "");
    char *escaped = malloc(4 * strlen(text) + 1);
    if (!escaped)
        return NULL;
    char *end = escaped;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        end += snprintf(end, 5, *byte < 128 ? "%c" : "\\x%02x", *byte);
    json_t *json = json_stringn(escaped, (size_t)(end - escaped));
    free(escaped);
    return json;
}

char *json_text(json_t *json, size_t flags) {
    size_t size = json ? json_dumpb(json, NULL, 0, flags) : 0;
    char *text = size > 0 ? calloc(size + 1, 1) : NULL;
    if (text && json_dumpb(json, text, size, flags) != size) {
        free(text);
        text = NULL;
    }
    json_decref(json);
    return text;
}

json_t *array_with(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *object_with(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *array_with_ranges(json_t *array, const UsedRange *ranges) {
    for (; ranges; ranges = ranges->next) {
        const double *bound = ranges->bound;
        array = array_with(array,
                           isnan(bound[0]) ? json_null() : json_pack("[ff]", bound[0], bound[1]));
    }
    return array;
}
