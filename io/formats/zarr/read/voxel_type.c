#include "io/formats/zarr/read/voxel_type.h"

#include "kernels/maths.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const json_t *voxel_type_field(const ZarrNode *node) {
    return json_object_get(node->metadata, node->version == 2 ? "dtype" : "data_type");
}

// NumPy's short form is a byte order, a kind and a size, as in "<u2".
static bool parse_short_form(const char *text, ZarrArray *array) {
    array->is_big_endian = *text == '>';
    text += *text && strchr("<>|", *text);
    array->is_bool = strcmp(text, "b1") == 0;
    for (DType type = 0; type < DTYPE_COUNT; type++) {
        const char code[] = {dtype_name(type)[0], (char)('0' + dtype_size(type)), 0};
        if (strcmp(text, code) == 0) {
            array->type = type;
            return true;
        }
    }
    return array->is_bool;
}

static bool parse_name(const char *text, ZarrArray *array) {
    array->is_bool = strcmp(text, "bool") == 0;
    return array->is_bool || dtype_parse(text, &array->type);
}

static bool parse_digits(const char *text, int base, uint64_t *number) {
    const char *digits = base == 16 ? "0123456789abcdefABCDEF" : "0123456789";
    errno = 0;
    *number = strtoull(text, NULL, base);
    return *text && !text[strspn(text, digits)] && errno == 0;
}

// Real stores also give an integer as a string, as a boolean or as 0.0.
static bool parse_integer_fill(const json_t *value, DType type, uint64_t *bits) {
    const char *text = json_string_value(value);
    double real = json_number_value(value);
    bool is_negative = text ? *text == '-' : real < 0;
    uint64_t size = json_is_true(value);
    if (json_is_integer(value))
        size = (uint64_t)llabs(json_integer_value(value));
    else if (json_is_real(value) && real == floor(real) && fabs(real) < 0x1p64)
        size = (uint64_t)fabs(real);
    else if (text ? !parse_digits(text + is_negative, 10, &size) : !json_is_boolean(value))
        return false;
    *bits = is_negative ? -size : size;
    return size <= (is_negative ? -(uint64_t)dtype_min(type) : dtype_max(type));
}

// A string holds the float's bits in hexadecimal, or a number, or "NaN" or "Infinity".
static bool parse_float_fill(const json_t *value, DType type, uint64_t *bits) {
    const char *text = json_string_value(value);
    if (text && strncmp(text, "0x", 2) == 0)
        return strlen(text + 2) == 2 * (size_t)dtype_size(type) && parse_digits(text + 2, 16, bits);
    char *end = NULL;
    double real = text ? strtod(text, &end) : json_number_value(value);
    *bits = encode_float_f64(type, real, dtype_nan_bits(type));
    return text ? end != text && !*end : json_is_number(value);
}

// An array without a fill value reads as zeros, as it does in zarr-python.
static bool read_fill(const ArrayParser *parser) {
    const json_t *value = json_object_get(parser->node->metadata, "fill_value");
    DType type = parser->array->type;
    uint64_t bits = 0;
    if (!document_lacks(value) &&
        !(dtype_is_float(type) ? parse_float_fill : parse_integer_fill)(value, type, &bits))
        return field_refuse(parser, "fill_value", value, "a value of the array's type");
    bits_store(parser->array->fill, dtype_size(type), parser->array->is_bool ? bits != 0 : bits);
    return true;
}

bool voxel_type_read(const ArrayParser *parser) {
    const json_t *type = voxel_type_field(parser->node);
    ZarrArray *array = parser->array;
    array->type = DTYPE_U8;
    array->has_type =
        (parser->node->version == 2 ? parse_short_form : parse_name)(extension_name(type), array);
    if (!array->has_type)
        return error_refuse(parser->error,
                            "in '%s', the type is %s; only integers of 8 to 64 bits, float16, "
                            "float32, float64 and bool can be read",
                            parser->node->file.text, document_quote(type).text);
    return read_fill(parser);
}
