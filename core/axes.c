#include "core/axes.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    AxisKind kind;
} USUAL_NAMES[] = {
    {"t", AXIS_TIME},    {"time", AXIS_TIME},       {"c", AXIS_CHANNEL},
    {"s", AXIS_CHANNEL}, {"channel", AXIS_CHANNEL}, {"channels", AXIS_CHANNEL},
    {"z", AXIS_SPACE},   {"y", AXIS_SPACE},         {"x", AXIS_SPACE},
};

static const char *const KIND_NAMES[] = {[AXIS_TIME] = "time",
                                         [AXIS_CHANNEL] = "channel",
                                         [AXIS_SPACE] = "space",
                                         [AXIS_OTHER] = "other"};

const char *axis_kind_name(AxisKind kind) {
    return KIND_NAMES[kind];
}

AxisKind axis_kind_parse(const char *name) {
    for (int kind = AXIS_UNKNOWN + 1; name && kind < COUNT_OF(KIND_NAMES); kind++)
        if (strcmp(name, KIND_NAMES[kind]) == 0)
            return (AxisKind)kind;
    return AXIS_UNKNOWN;
}

Axis axis_named(const char *name) {
    Axis axis = {0};
    if (!name || strlen(name) >= sizeof axis.name)
        return axis;
    memcpy(axis.name, name, strlen(name));
    for (size_t i = 0; i < sizeof USUAL_NAMES / sizeof *USUAL_NAMES; i++)
        if (strcasecmp(name, USUAL_NAMES[i].name) == 0)
            axis.kind = USUAL_NAMES[i].kind;
    return axis;
}

Axes axes_from_letters(const char *letters) {
    Axes axes = {0};
    size_t left = strlen(letters);
    for (int axis = LAST_AXIS; axis >= 0 && left > 0; axis--) {
        char name[] = {(char)tolower((unsigned char)letters[--left]), '\0'};
        if (name[0] != 'q' && name[0] != 'i')
            axes.axis[axis] = axis_named(name);
    }
    return axes;
}

void axis_set_size(Axis *axis, double size, Unit unit) {
    axis->size = isfinite(size) && size > 0 ? size : 0;
    axis->unit = unit;
    if (axis->kind == AXIS_UNKNOWN && unit != UNIT_UNKNOWN)
        axis->kind = unit_is_time(unit) ? AXIS_TIME : AXIS_SPACE;
}

void axis_set_origin(Axis *axis, double origin) {
    axis->has_origin = isfinite(origin);
    axis->origin = axis->has_origin ? origin : 0;
}

Axis axis_renamed(const Axis *axis, const char *name) {
    Axis renamed = axis_named(name);
    bool suits_unit = axis->unit == UNIT_UNKNOWN ||
                      renamed.kind == (unit_is_time(axis->unit) ? AXIS_TIME : AXIS_SPACE);
    bool suits_kind = renamed.kind == axis->kind ||
                      (renamed.kind == AXIS_SPACE && axis->kind == AXIS_OTHER) ||
                      axis->kind == AXIS_UNKNOWN;
    if (renamed.kind == AXIS_UNKNOWN ||
        (renamed.kind != AXIS_CHANNEL && suits_unit && suits_kind)) {
        axis_set_size(&renamed, axis->size, axis->unit);
        axis_set_origin(&renamed, axis->has_origin ? axis->origin : NAN);
    }
    return renamed;
}

Axis axis_in_unit(const Axis *axis, Unit unit) {
    Axis converted = *axis;
    axis_set_size(&converted, unit_convert(axis->size, axis->unit, unit), unit);
    axis_set_origin(&converted,
                    axis->has_origin ? unit_convert(axis->origin, axis->unit, unit) : NAN);
    converted.kind = axis->kind;
    return converted;
}

bool sizes_match(double a, double b) {
    return fabs(a - b) <= 1e-6 * fmax(a, b);
}

int axes_find(const Axes *axes, const char *name) {
    for (int axis = 0; axis < AXES; axis++)
        if (strcmp(axes->axis[axis].name, name) == 0)
            return axis;
    return -1;
}

bool axes_are_known(const Axes *axes) {
    for (const Axis *axis = axes->axis; axis < axes->axis + AXES; axis++)
        if (axis->name[0] || axis->kind != AXIS_UNKNOWN || axis->size > 0 || axis->has_origin)
            return true;
    return false;
}

void axes_name_by_default(Axes *axes, int rank) {
    static const char *const NAMES[] = {"x", "y", "z"};
    Axes named = *axes;
    int count = 0;
    for (int i = LAST_AXIS; i >= AXES - rank; i--) {
        Axis *axis = &named.axis[i];
        if (axis->kind != AXIS_SPACE && (axis->kind != AXIS_UNKNOWN || axis->name[0]))
            continue;
        if (count == 3 || (!axis->name[0] && axes_find(axes, NAMES[count]) >= 0))
            return;
        if (!axis->name[0])
            axis->name[0] = NAMES[count][0];
        axis->kind = AXIS_SPACE;
        count++;
    }
    *axes = named;
}

Text axes_text(const Axes *axes, int rank) {
    const char *separator = "";
    for (int axis = AXES - rank; axis < AXES; axis++)
        if (strlen(axes->axis[axis].name) > 1)
            separator = ", ";
    Text text = {""};
    for (int axis = AXES - rank; axis < AXES; axis++) {
        const char *name = axes->axis[axis].name;
        size_t used = strlen(text.text);
        snprintf(text.text + used, sizeof text.text - used, "%s%.24s", used ? separator : "",
                 name[0] ? name : "?");
    }
    return text;
}
