// The taper step, which fades out the ends of an axis by multiplying with a table of weights.
#include "src/steps/flow.h"

#include <inttypes.h>

static double ramp(int64_t from_edge, int64_t width) {
    return from_edge < width ? ((double)from_edge + 0.5) / (double)width : 1;
}

static bool taper_lower(Flow *flow, const Value *step, Error *error) {
    const Value *width = table_find(step, "width");
    int axis;
    if (!axis_read(table_find(step, "axis"), &flow->shape, &axis, error))
        return false;
    int64_t length = flow->shape.length[axis];
    int64_t before = list_integer(width, 0), after = list_integer(width, 1);
    if (max_i64(before, after) > length)
        return value_refuse(width, error,
                            "a taper of %" PRId64 " is wider than its axis, of length %" PRId64
                            " in shape %s; narrow it, or check 'axis'",
                            max_i64(before, after), length, shape_text(&flow->shape).text);
    DType type = flow->lowering->working;
    void *weights = lowering_reserve(flow->lowering, step, length, (size_t)dtype_size(type), error);
    if (!weights)
        return false;
    for (int64_t i = 0; i < length; i++) {
        double weight = ramp(i, before) * ramp(length - 1 - i, after);
        if (type == DTYPE_F32)
            ((float *)weights)[i] = (float)weight;
        else
            ((double *)weights)[i] = weight;
    }
    Link table;
    flow->lineage.values_rescaled = true;
    return lowering_add_table(flow->lowering, "weights", type, weights, length, axis, &table,
                              error) &&
           flow_apply(flow, &(Op){.code = OP_MULTIPLY}, 1, &table, error);
}

static const Key taper_keys[] = {
    {"axis", KEY_AXIS, .required = true, .example = "-1"},
    {"width", KEY_LENGTH(0), LIST_OF(2, 2), .required = true, .example = "[0, 64]"},
    {0},
};

const StepKind step_taper = {"taper", STEP_COMPUTES, .keys = taper_keys, .lower = taper_lower};
