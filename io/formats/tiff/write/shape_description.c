// tifffile's description is JSON with the shape, and a capital letter for each axis. It passes over
// other keys, so "volproc_axes" holds all that is known of each axis.
#include "io/formats/tiff/write/descriptions.h"

#include "core/axes_json.h"

#include <ctype.h>
#include <string.h>

// Q is tifffile's letter for an axis that it knows nothing of.
static char axis_letter(const Axis *axis) {
    bool is_usual = strlen(axis->name) == 1 && strchr("tczyxs", axis->name[0]);
    return (char)(is_usual ? toupper((unsigned char)axis->name[0]) : 'Q');
}

// A slice lists the axis along which it is stacked too.
bool shape_describe(const DescribedImage *image, FILE *out) {
    int rank = image->shape.rank;
    char letters[AXES + 1] = {0};
    json_t *shape = json_array();
    for (int i = 0, axis = AXES - rank; axis < AXES; i++, axis++) {
        letters[i] = axis_letter(&image->axes.axis[axis]);
        shape = array_with(shape, json_integer(image->shape.length[axis]));
    }
    json_t *json = object_with_axes(json_pack("{so ss}", "shape", shape, "axes", letters),
                                    &image->axes, rank + image->is_slice);
    bool ok = json && json_dumpf(json, out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15)) == 0;
    json_decref(json);
    return ok;
}
