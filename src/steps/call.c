// The steps `python` and `function`, which hand each block to a user's function. That changes the
// block in place, so each is two stages: one makes a block of the working type that nothing else
// reads, and the next has the call.
#include "src/steps/window.h"

static bool call_read_halo(const Value *step, const Shape *shape, Call *call, Error *error) {
    const Value *halo = table_find(step, "halo"), *whole = table_find(step, "whole");
    double widths[AXES] = {0};
    int axes[AXES];
    if ((halo && !filter_numbers_read(halo, shape, 0, widths, error)) ||
        (whole && !axes_read(whole, shape, axes, error)))
        return false;
    for (int axis = 0; axis < AXES; axis++)
        call->halo[axis] = min_i64((int64_t)widths[axis], shape->length[axis] - 1);
    for (int i = 0; i < list_count(whole); i++)
        call->halo[axes[i]] = shape->length[axes[i]] - 1;
    return true;
}

static bool call_lower(Flow *flow, const Value *step, Error *error) {
    Call *call = arena_new(&flow->lowering->graph->arena, 1, sizeof *call, error);
    if (!call)
        return false;
    *call = (Call){.function = step->function,
                   .shape = flow->shape,
                   .on_device = table_integer(step, "arrays", 0) != 0};
    if (!call_read_halo(step, &flow->shape, call, error) ||
        !flow_apply_tail(flow, &(TailPart){0}, error))
        return false;
    flow->open.stage.feeds_call = true;
    flow->lineage.values_rescaled = true; // The function may do anything, as a formula may.
    Stage *stage = flow_open(flow, PRIMITIVE_COPY, &flow->shape, "call", error);
    if (stage)
        stage->call = call;
    return stage != NULL;
}

static bool args_check(const Value *value, Error *error) {
    if (value->kind == VALUE_DATE)
        return value_refuse(value, error, "'args' cannot hold a date or time; put it in quotes");
    for (int i = 0; i < value->count; i++)
        if (!args_check(&value->items[i], error))
            return false;
    return true;
}

static bool call_check(const Value *step, Error *error) {
    Value *args = table_find(step, "args");
    if (args)
        args->is_opaque = true;
    return axes_check_distinct(table_find(step, "whole"), error) &&
           (!args || args_check(args, error));
}

// An output records its job with the `fingerprint` that functions_bind() has set, and that record
// must run again.
// clang-format off
#define CALL_KEYS(name, kinds, kind) \
    {"call", KEY_TEXT, .required = true, .example = (name)}, \
    {"halo", KEY_LENGTH(0), ONE_OR_UP_TO(AXES), .example = "[0, 8, 8]"}, \
    {"whole", KEY_AXIS, .form = FORM_ONE_OR_LIST, .longest = AXES, .example = "[1, 2]"}, \
    {"args", KEY_TABLE, .example = "{weight = 0.1}"}, \
    {"arrays", KEY_CHOICE, .choices = (kinds), .example = (kind)}, \
    {"fingerprint", KEY_TEXT, .example = "\"0\""}
// clang-format on

static const char *const python_arrays[] = {"numpy", "cupy", NULL};
static const char *const function_arrays[] = {"host", "device", NULL};
static const Key python_keys[] = {CALL_KEYS("\"mine:denoise\"", python_arrays, "\"cupy\""), {0}};
static const Key function_keys[] = {CALL_KEYS("\"denoise\"", function_arrays, "\"device\""), {0}};

#define CALLING STEP_COMPUTES, .check = call_check, .lower = call_lower

const StepKind step_python = {"python", CALLING, .keys = python_keys};
const StepKind step_function = {"function", CALLING, .keys = function_keys};
