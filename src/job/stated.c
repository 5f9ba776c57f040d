#include "src/job/stated.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// Reads a name such as "uint16", or one of NumPy's codes, such as ">u2".
static bool type_parse(const char *text, DType *type, bool *is_big_endian) {
    *is_big_endian = text[0] == '>';
    const char *rest = text + (text[0] && strchr("<>=|", text[0]));
    for (int candidate = 0; candidate < DTYPE_COUNT; candidate++) {
        *type = (DType)candidate;
        const char code[] = {dtype_name(*type)[0], (char)('0' + dtype_size(*type)), '\0'};
        if (strcmp(rest, code) == 0)
            return true;
    }
    return dtype_parse(rest, type);
}

bool stated_layout_check(const Value *table, Error *error) {
    const Value *dtype = table_find(table, "dtype");
    DType type;
    bool is_big_endian = false;
    if (dtype && !type_parse(dtype->text, &type, &is_big_endian))
        return value_refuse(dtype, error,
                            "unknown dtype '%.80s'; use a name such as \"uint16\" or \"float32\", "
                            "or a code such as \">u2\" for big-endian raw voxels",
                            dtype->text);
    if (is_big_endian && !table_find(table, "shape"))
        return value_refuse(dtype, error,
                            "only raw voxels need a byte order; add their 'shape', or write "
                            "dtype = \"%s\"",
                            dtype_name(type));
    return keys_check_together(table, "shape", "dtype", error) &&
           keys_check_together(table, "offset", "shape", error);
}

void stated_layout_read(const Value *table, StatedLayout *layout) {
    const Value *dtype = table_find(table, "dtype"), *shape = table_find(table, "shape");
    bool is_big_endian = false;
    if (dtype)
        layout->has_type = type_parse(dtype->text, &layout->type, &is_big_endian);
    if (!shape)
        return;
    int64_t lengths[AXES];
    for (int i = 0; i < shape->count; i++)
        lengths[i] = list_integer(shape, i);
    layout->shape = shape_make(shape->count, lengths);
    layout->is_big_endian = is_big_endian;
    layout->offset = table_integer(table, "offset", 0);
}

// `axes` is a letter for each axis, or a list of names.
static int names_count(const Value *names) {
    return names->kind == VALUE_LIST ? names->count : (int)strlen(names->text);
}

static Axes names_read(const Value *names) {
    if (names->kind != VALUE_LIST)
        return axes_from_letters(names->text);
    Axes axes = {0};
    for (int i = 0; i < names->count; i++)
        axes.axis[AXES - names->count + i] = axis_named(names->items[i].text);
    return axes;
}

static bool names_check(const Value *names, Error *error) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (names->kind != VALUE_LIST && names->text[strspn(names->text, letters)] != '\0')
        return value_refuse(names, error,
                            "'axes' takes a letter for each axis, like \"tzyx\", or a list of "
                            "names, like [\"angle\", \"y\", \"x\"]");
    for (int i = 0; i < names->count; i++)
        if (strlen(names->items[i].text) >= AXIS_NAME_BYTES)
            return value_refuse(names, error, "an axis's name may have %d bytes; shorten '%.80s'",
                                AXIS_NAME_BYTES - 1, names->items[i].text);
    Axes axes = names_read(names);
    for (int axis = 0; axis < AXES; axis++)
        if (axes.axis[axis].name[0] && axes_find(&axes, axes.axis[axis].name) != axis)
            return value_refuse(names, error, "'axes' names two axes '%s'; rename one",
                                axes.axis[axis].name);
    return true;
}

bool stated_axes_check(const Value *table, Error *error) {
    const Value *names = table_find(table, "axes"), *sizes = table_find(table, "voxel_size");
    const Value *unit = table_find(table, "unit");
    for (int i = 0; i < list_count(sizes); i++)
        if (!(list_number(sizes, i) > 0))
            return value_refuse(sizes, error,
                                "a voxel's size must be above zero, not %g; to reverse an axis, "
                                "use the step 'flip'",
                                list_number(sizes, i));
    if (unit && !unit_is_length(unit_parse(unit->text)))
        return value_refuse(unit, error,
                            "'%.80s' is not a known unit of length; use one of: picometer, "
                            "angstrom, nanometer, micrometer, millimeter, centimeter, inch, meter, "
                            "kilometer",
                            unit->text);
    return !names || names_check(names, error);
}

bool stated_axes_exist(const Value *table) {
    return table_find(table, "axes") || table_find(table, "voxel_size") ||
           table_find(table, "unit");
}

static bool names_apply(const Value *names, const Shape *shape, Axes *axes, Error *error) {
    if (names_count(names) != shape->rank)
        return value_refuse(
            names, error, "'axes' has %d name%s, but the shape %s has %d ax%ss; give one for each",
            names_count(names), plural(names_count(names)), shape_text(shape).text, shape->rank,
            shape->rank == 1 ? "i" : "e");
    Axes named = names_read(names);
    for (int i = AXES - shape->rank; i < AXES; i++)
        axes->axis[i] = axis_renamed(&axes->axis[i], named.axis[i].name);
    return true;
}

// An origin that went with another size is as doubtful as that size was.
static void size_replace(Axis *axis, double size, Unit unit) {
    *axis = axis_in_unit(axis, unit);
    if (!sizes_match(axis->size, size))
        axis_set_origin(axis, NAN);
    axis_set_size(axis, size, unit);
}

// The sizes are for the last axes that are not time or channels, and a lone number is for up to
// three of them. A list with a size for every axis gives time its step too, in the unit that it
// has.
static bool sizes_apply(const Value *sizes, Unit unit, const Shape *shape, Axes *axes,
                        Error *error) {
    bool is_list = sizes->kind == VALUE_LIST, is_for_all = is_list && sizes->count == shape->rank;
    int left = is_list ? sizes->count : 3;
    for (int i = LAST_AXIS; i >= AXES - shape->rank && left > 0; i--) {
        Axis *axis = &axes->axis[i];
        if (!is_for_all && !axis_may_be_space(axis))
            continue;
        left--;
        if (axis->kind != AXIS_CHANNEL)
            size_replace(axis, list_number(sizes, is_list ? left : 0),
                         axis_may_be_space(axis) ? unit : axis->unit);
    }
    return !is_list || left == 0 ||
           value_refuse(sizes, error,
                        "'voxel_size' has %d sizes, but the shape %s, with the axes %s, has %d of "
                        "space; give one for each of those, or correct 'axes'",
                        sizes->count, shape_text(shape).text, axes_text(axes, shape->rank).text,
                        sizes->count - left);
}

// Without sizes, the unit corrects that of the sizes that there are, and converts nothing.
static void unit_apply(Unit unit, Axes *axes, Warnings *warnings) {
    bool has_effect = false;
    for (Axis *axis = axes->axis; axis < axes->axis + AXES; axis++)
        if (axis_may_be_space(axis) && axis->size > 0) {
            axis_set_size(axis, axis->size, unit);
            has_effect = true;
        }
    if (!has_effect)
        warnings_add(warnings, "'unit' has no effect, since no voxel size is known; add "
                               "'voxel_size' beside it");
}

bool stated_axes_apply(const Value *table, const Shape *shape, Axes *axes, Warnings *warnings,
                       Error *error) {
    const Value *names = table_find(table, "axes"), *sizes = table_find(table, "voxel_size");
    Unit unit = unit_parse(table_text(table, "unit", "micrometer"));
    if (names && !names_apply(names, shape, axes, error))
        return false;
    if (!sizes && table_find(table, "unit"))
        unit_apply(unit, axes, warnings);
    return !sizes || sizes_apply(sizes, unit, shape, axes, error);
}
