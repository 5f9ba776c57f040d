// tifffile's description is JSON with the shape, and a capital letter for each axis. It passes over
// other keys, so "volproc_axes" holds all that is known of each axis.
#include "io/formats/tiff/write/descriptions.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

// Q is tifffile's letter for an axis that it knows nothing of.
static char axis_letter(const Axis *axis) {
    bool is_usual = strlen(axis->name) == 1 && strchr("tczyxs", axis->name[0]);
    return (char)(is_usual ? toupper((unsigned char)axis->name[0]) : 'Q');
}

// Takes over `value`, also after a failure.
static bool add_member(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0;
}

// A name that is not UTF-8 is left out.
static json_t *axis_json(const Axis *axis) {
    json_t *json = json_object(), *name = axis->name[0] ? json_string(axis->name) : NULL;
    bool ok = (!name || add_member(json, "name", name)) &&
              (axis->size <= 0 || add_member(json, "size", json_real(axis->size))) &&
              (!axis->has_origin || add_member(json, "origin", json_real(axis->origin))) &&
              (axis->unit == UNIT_UNKNOWN ||
               add_member(json, "unit", json_string(unit_text(axis->unit, SPELLING_NAME))));
    if (!ok)
        json_decref(json);
    return ok ? json : NULL;
}

bool shape_describe(const DescribedImage *image, FILE *out) {
    int first = AXES - image->shape.rank;
    char letters[AXES + 1] = {0};
    json_t *shape = json_array(), *axes = json_array();
    bool ok = !image->is_slice ||
              json_array_append_new(axes, axis_json(&image->axes.axis[first - 1])) == 0;
    for (int axis = first; ok && axis < AXES; axis++) {
        letters[axis - first] = axis_letter(&image->axes.axis[axis]);
        ok = json_array_append_new(shape, json_integer(image->shape.length[axis])) == 0 &&
             json_array_append_new(axes, axis_json(&image->axes.axis[axis])) == 0;
    }
    json_t *json = json_pack("{so ss so}", "shape", shape, "axes", letters, "volproc_axes", axes);
    ok = ok && json && json_dumpf(json, out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)) == 0;
    json_decref(json);
    return ok;
}
