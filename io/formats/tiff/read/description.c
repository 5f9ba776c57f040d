#include "io/formats/tiff/read/description.h"

#include "core/axes_json.h"

#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Calibration calibration_unknown(void) {
    return (Calibration){.zero_index = {NAN, NAN, NAN}};
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// The rest of the line that starts with `key=`. It is empty if there is none.
static Text imagej_value(const char *text, const char *key) {
    Text value = {""}, start;
    (void)snprintf(start.text, sizeof start.text, "\n%s=", key);
    const char *found = strstr(text, start.text);
    if (found) {
        found += strlen(start.text);
        (void)snprintf(value.text, sizeof value.text, "%.*s", (int)strcspn(found, "\r\n"), found);
    }
    return value;
}

static double imagej_number(const char *text, const char *key, double absent) {
    Text value = imagej_value(text, key);
    char *end;
    double number = strtod(value.text, &end);
    return end == value.text ? absent : number;
}

static int64_t imagej_count(const char *text, const char *key) {
    double count = imagej_number(text, key, 1);
    return count >= 1 && count <= INT32_MAX ? (int64_t)count : 0;
}

// ImageJ writes ASCII, with Java's escapes for µ and Å.
static Unit imagej_unit(const char *text, const char *key, Unit absent) {
    Text value = imagej_value(text, key);
    if (strcasecmp(value.text, "\\u00B5m") == 0)
        return UNIT_MICROMETER;
    if (strcasecmp(value.text, "\\u00C5") == 0)
        return UNIT_ANGSTROM;
    return value.text[0] ? unit_parse(value.text) : absent;
}

// ImageJ leaves out a spacing of 1, and units that are those of x, or seconds.
static Calibration imagej_calibration(const char *text, int64_t slices) {
    Unit unit = imagej_unit(text, "unit", UNIT_UNKNOWN);
    return (Calibration){
        .x_unit = unit,
        .y_unit = imagej_unit(text, "yunit", unit),
        .z_unit = imagej_unit(text, "zunit", unit),
        .time_unit = imagej_unit(text, "tunit", UNIT_SECOND),
        .z_size = fabs(imagej_number(text, "spacing", unit != UNIT_UNKNOWN && slices > 1)),
        .time_size = imagej_number(text, "finterval", 0),
        .zero_index = {imagej_number(text, "xorigin", NAN), imagej_number(text, "yorigin", NAN),
                       imagej_number(text, "zorigin", NAN)}};
}

bool imagej_parse(const char *text, ImagejDescription *description) {
    if (!starts_with(text, "ImageJ=") && !starts_with(text, "SCIFIO="))
        return false;
    *description = (ImagejDescription){.images = imagej_count(text, "images"),
                                       .channels = imagej_count(text, "channels"),
                                       .slices = imagej_count(text, "slices"),
                                       .frames = imagej_count(text, "frames"),
                                       .order = "tzc"};
    description->calibration = imagej_calibration(text, description->slices);
    Text order = imagej_value(text, "order"); // It has the fastest axis first.
    if (strlen(order.text) == 3 && strpbrk(order.text, "cC") && strpbrk(order.text, "zZ") &&
        strpbrk(order.text, "tT"))
        for (int i = 0; i < 3; i++)
            description->order[i] = (char)tolower(order.text[2 - i]);
    return true;
}

// Reads lengths between commas, up to the closing bracket.
static bool take_shape(const char *text, char bracket, Shape *shape) {
    static const char BETWEEN[] = ", \t\r\n";
    int64_t length[AXES + 1];
    int rank = 0;
    for (text += strspn(text, BETWEEN); *text != bracket && rank <= AXES; rank++) {
        char *end;
        length[rank] = strtoll(text, &end, 10);
        if (length[rank] < 1)
            return false;
        text = end + strspn(end, BETWEEN);
    }
    *shape = rank > AXES ? (Shape){.rank = rank} : shape_make(rank, length);
    return true;
}

// Where the value of one of the object's own keys starts, or an empty text. Jansson cannot be given
// the whole text, since it refuses the NaN and Infinity that Python writes among a user's metadata.
static const char *find_value(const char *text, const char *quoted_key) {
    static const char SPACE[] = " \t\r\n";
    for (int64_t depth = 0; *text; text++) {
        depth += (*text == '{' || *text == '[') - (*text == '}' || *text == ']');
        if (*text != '"')
            continue;
        bool is_wanted = depth == 1 && starts_with(text, quoted_key);
        for (text++; *text != '"'; text += *text == '\\' && text[1] ? 2 : 1)
            if (!*text)
                return "";
        const char *after = text + 1 + strspn(text + 1, SPACE);
        if (is_wanted && *after == ':')
            return after + 1 + strspn(after + 1, SPACE);
    }
    return "";
}

// It is NULL if the key is absent or its value is invalid. Jansson does not always say that it has
// run out of memory, but malloc() does.
static json_t *load_value(const char *text, const char *quoted_key, Error *error) {
    errno = 0;
    json_t *value =
        json_loads(find_value(text, quoted_key), JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
    if (!value && errno == ENOMEM)
        error_set(error, STATUS_FAILED, "out of host memory");
    return value;
}

// In a slice, volproc's own list has one more entry in front, for the stacked axis.
static void take_own_axes(json_t *list, Axes *axes, Error *error) {
    if (!list || json_array_size(list) > AXES)
        return;
    json_t *object = json_pack("{sO}", "volproc_axes", list);
    if (!object)
        error_set(error, STATUS_FAILED, "out of host memory");
    axes_read_json(object, (int)json_array_size(list), axes);
    json_decref(object);
}

// Users often pass tifffile the same `unit` and `spacing` as they would for ImageJ.
static bool take_axes(const char *text, ShapedDescription *description, Error *error) {
    json_t *letters = load_value(text, "\"axes\"", error),
           *unit = load_value(text, "\"unit\"", error);
    json_t *own_axes = load_value(text, "\"volproc_axes\"", error);
    if (json_is_string(letters) && json_string_length(letters) == (size_t)description->shape.rank)
        description->axes = axes_from_letters(json_string_value(letters));
    take_own_axes(own_axes, &description->axes, error);
    Calibration *calibration = &description->calibration;
    calibration->x_unit = calibration->y_unit = calibration->z_unit =
        unit_parse(json_string_value(unit));
    calibration->z_size = strtod(find_value(text, "\"spacing\""), NULL);
    json_decref(letters);
    json_decref(unit);
    json_decref(own_axes);
    return error->status == STATUS_DONE;
}

bool shaped_parse(const char *text, ShapedDescription *description, Error *error) {
    *description = (ShapedDescription){.calibration = calibration_unknown()};
    if (starts_with(text, "shape=("))
        return take_shape(text + strlen("shape=("), ')', &description->shape);
    const char *shape = *text == '{' ? find_value(text, "\"shape\"") : "";
    description->has_one_directory =
        *shape && starts_with(find_value(text, "\"truncated\""), "true");
    return *shape == '[' && take_shape(shape + 1, ']', &description->shape) &&
           take_axes(text, description, error);
}
