#include "src/steps/window.h"

// To SciPy's filters, "constant" and "grid-constant" are the same.
const char *const filter_mode_names[] = {[MODE_CONSTANT] = "constant",
                                         [MODE_GRID_CONSTANT] = "grid-constant",
                                         [MODE_NEAREST] = "nearest",
                                         [MODE_REFLECT] = "reflect",
                                         [MODE_MIRROR] = "mirror",
                                         [MODE_WRAP] = "wrap",
                                         NULL};

bool filter_numbers_read(const Value *numbers, const Shape *shape, double rest,
                         double by_axis[AXES], Error *error) {
    bool is_list = numbers->kind == VALUE_LIST;
    int count = is_list ? numbers->count : (int)min_i64(shape->rank, 3);
    if (!shape_check_rank(shape, numbers, count, error))
        return false;
    for (int axis = 0; axis < AXES; axis++) {
        int place = axis - (AXES - count);
        by_axis[axis] = place < 0 ? rest : list_number(numbers, is_list ? place : 0);
    }
    return true;
}

// Whoever gives one number thinks of space, but ImageJ keeps channels between z and y, and RGB
// keeps them last.
static void warn_of_mixing(const Flow *flow, const Value *number, const Axes *axes, int axis) {
    AxisKind kind = axes->axis[axis].kind;
    if ((kind == AXIS_CHANNEL || kind == AXIS_TIME) && flow->shape.length[axis] > 1)
        warnings_add(flow->lowering->warnings,
                     "%s mixes %s, since one number as '%s' is for the last three of the axes %s; "
                     "give a list, with a number for each axis",
                     step_kind(flow->step)->name, kind == AXIS_TIME ? "time points" : "channels",
                     number->key, axes_text(axes, flow->shape.rank).text);
}

bool filter_widths_read(const Flow *flow, const char *key, double rest, double by_axis[AXES],
                        Error *error) {
    const Value *numbers = table_find(flow->step, key);
    if (!filter_numbers_read(numbers, &flow->shape, rest, by_axis, error))
        return false;
    Axes axes = lineage_move_axes(&flow->lineage, &flow->start_axes, &flow->shape);
    for (int axis = 0; numbers->kind != VALUE_LIST && axis < AXES; axis++)
        if (by_axis[axis] != rest)
            warn_of_mixing(flow, numbers, &axes, axis);
    return true;
}

Window window_start(const Shape *shape, Mode mode) {
    Window window = {.mode = mode == MODE_CONSTANT ? MODE_GRID_CONSTANT : mode};
    for (int axis = 0; axis < AXES; axis++) {
        window.size[axis] = 1;
        window.length[axis] = shape->length[axis];
    }
    return window;
}

Window window_read_mode(const Flow *flow, const Value **cval) {
    Mode mode = (Mode)table_integer(flow->step, "mode", MODE_REFLECT);
    Window window = window_start(&flow->shape, mode);
    bool has_outside = window.mode == MODE_GRID_CONSTANT;
    *cval = has_outside ? table_find(flow->step, "cval") : NULL;
    if (!has_outside && table_number(flow->step, "cval", 0) != 0)
        warnings_add(flow->lowering->warnings,
                     "cval has no effect in mode \"%s\"; set mode = \"constant\" to use it",
                     filter_mode_names[mode]);
    return window;
}

bool window_read(const Flow *flow, Window *window, const Value **cval, Error *error) {
    double size[AXES];
    if (!filter_widths_read(flow, "size", 1, size, error))
        return false;
    *window = window_read_mode(flow, cval);
    for (int axis = 0; axis < AXES; axis++)
        window->size[axis] = (int)size[axis];
    return true;
}
