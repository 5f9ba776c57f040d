// The steps add, subtract, multiply, divide, clip and log. Each appends ops to the open stage.
#include "src/steps/step_list.h"

#include <math.h>

static bool binary_lower(Flow *flow, const Value *step, Error *error) {
    Op op = {(OpCode)step_kind(step)->variant, .value = table_number(step, "value", 0)};
    flow->lineage.values_rescaled = true;
    if (table_find(step, "value"))
        return flow_apply(flow, &op, 1, NULL, error);
    const Value *place = table_find(step, "source");
    if (!place)
        place = table_find(step, table_find(step, "dataset") ? "dataset" : "file");
    Operand operand;
    return step_operand(flow->lowering, step, &operand, error) &&
           operand_broadcast(&operand, &flow->shape, place, error) &&
           flow_apply(flow, &op, 1, &operand.link, error);
}

static bool binary_check(const Value *step, Error *error) {
    // A file alone names its one dataset.
    if (table_find(step, "file") && !table_find(step, "value") && !table_find(step, "source"))
        return true;
    return keys_check_together(step, "file", "dataset", error) &&
           keys_check_one_of(step, (const char *[]){"value", "dataset", "source"}, error);
}

static bool clip_lower(Flow *flow, const Value *step, Error *error) {
    double least = table_number(step, "min", -INFINITY), most = table_number(step, "max", INFINITY);
    Op ops[2];
    int count = 0;
    if (table_find(step, "min"))
        ops[count++] = (Op){OP_AT_LEAST, .value = least};
    if (table_find(step, "max"))
        ops[count++] = (Op){OP_AT_MOST, .value = most};
    if (flow->label == LABEL_BOOL && (least > 1 || most < 0))
        flow->label = LABEL_NONE;
    return flow_apply(flow, ops, count, NULL, error);
}

static bool clip_check(const Value *step, Error *error) {
    double least = table_number(step, "min", -INFINITY), most = table_number(step, "max", INFINITY);
    if (!table_find(step, "min") && !table_find(step, "max"))
        return value_refuse(step, error, "the clip step needs 'min' or 'max'; add one or both");
    if (!(least <= most))
        return value_refuse(step, error,
                            "clip's min = %g and max = %g make no range; min must be at most max",
                            least, most);
    return true;
}

static bool log_lower(Flow *flow, const Value *step, Error *error) {
    (void)step;
    flow->lineage.values_rescaled = true;
    return flow_apply(flow, &(Op){.code = OP_LOG}, 1, NULL, error);
}

static const Key binary_keys[] = {
    {"value", KEY_VOXEL, .example = "100"},
    {"dataset", KEY_TEXT, .example = "\"/offset\""},
    {"file", KEY_TEXT, .example = "\"dark.h5\""},
    {"source", KEY_TEXT, .example = "\"dark\""},
    {0},
};

static const Key clip_keys[] = {
    {"min", KEY_VOXEL, .example = "0"},
    {"max", KEY_VOXEL, .example = "4095"},
    {0},
};

static const Key no_keys[] = {{0}};

#define BINARY_STEP(name, code)                                                                    \
    {                                                                                              \
        name, STEP_COMPUTES, .variant = (code), .keys = binary_keys, .check = binary_check,        \
                             .lower = binary_lower                                                 \
    }

const StepKind step_add = BINARY_STEP("add", OP_ADD);
const StepKind step_subtract = BINARY_STEP("subtract", OP_SUBTRACT);
const StepKind step_multiply = BINARY_STEP("multiply", OP_MULTIPLY);
const StepKind step_divide = BINARY_STEP("divide", OP_DIVIDE);
const StepKind step_clip = {"clip", STEP_SELECTS, .keys = clip_keys, .check = clip_check,
                            .lower = clip_lower};
const StepKind step_log = {"log", STEP_COMPUTES, .keys = no_keys, .lower = log_lower};
