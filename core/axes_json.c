#include "core/axes_json.h"

#include <math.h>

static const char KEY[] = "volproc_axes";

static json_t *describe_axis(const Axis *axis) {
    json_t *entry = json_pack("{ss* ss*}", "kind", axis_kind_name(axis->kind), "unit",
                              unit_text(axis->unit, SPELLING_NAME));
    if (axis->name[0])
        entry = object_with(entry, "name", text_json(axis->name));
    if (axis->size > 0 && isfinite(axis->size))
        entry = object_with(entry, "size", json_real(axis->size));
    if (axis->has_origin && isfinite(axis->origin))
        entry = object_with(entry, "origin", json_real(axis->origin));
    return entry;
}

json_t *object_with_axes(json_t *object, const Axes *axes, int rank) {
    if (!axes_are_known(axes))
        return object;
    json_t *list = json_array();
    for (int axis = AXES - rank; axis < AXES; axis++)
        list = array_with(list, describe_axis(&axes->axis[axis]));
    return object_with(object, KEY, list);
}

static const char *member_text(const json_t *entry, const char *key) {
    return json_string_value(json_object_get(entry, key));
}

static void read_axis(const json_t *entry, Axis *axis) {
    if (!axis->name[0])
        *axis = axis_named(member_text(entry, "name"));
    AxisKind kind = axis_kind_parse(member_text(entry, "kind"));
    if (kind != AXIS_UNKNOWN)
        axis->kind = kind;
    axis->unit = unit_parse(member_text(entry, "unit"));
    axis_set_size(axis, json_number_value(json_object_get(entry, "size")), axis->unit);
    const json_t *origin = json_object_get(entry, "origin");
    if (json_is_number(origin))
        axis_set_origin(axis, json_number_value(origin));
}

void axes_read_json(const json_t *object, int rank, Axes *axes) {
    const json_t *list = json_object_get(object, KEY);
    for (int i = 0; json_array_size(list) == (size_t)rank && i < rank; i++)
        read_axis(json_array_get(list, (size_t)i), &axes->axis[AXES - rank + i]);
}
