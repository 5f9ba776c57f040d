// The rescale step, which maps one range of values onto another. Where the range comes from
// percentiles, its ops get their values from a pass that runs first.
#include "src/steps/flow.h"
#include "src/steps/number.h"

#include <math.h>

typedef struct {
    double low, high;
} ValueRange;

static ValueRange range_read(const Value *step, const char *key, ValueRange fallback) {
    const Value *pair = table_find(step, key);
    return pair ? (ValueRange){list_number(pair, 0), list_number(pair, 1)} : fallback;
}

static ValueRange flow_natural_range(const Flow *flow) {
    DType type = flow->lowering->output_type;
    if (flow->is_source || dtype_is_float(type))
        return (ValueRange){0, 1};
    return (ValueRange){(double)dtype_min(type), (double)dtype_max(type)};
}

static void warn_if_missing_is_reached(const Flow *flow, ValueRange to) {
    const Value *mark = flow->lowering->output_missing;
    if (mark && !flow->is_source && flow->later_effect < STEP_COMPUTES &&
        mark->number >= fmin(to.low, to.high) && mark->number <= fmax(to.low, to.high))
        warnings_add(flow->lowering->warnings,
                     "rescale maps to [%.15g, %.15g], so good voxels can equal output.missing and "
                     "pass for bad ones; set 'to' to a range without %.15Lg",
                     to.low, to.high, mark->number);
}

static UsedRange *range_record(Graph *graph, ValueRange range, Error *error) {
    UsedRange **end = &graph->ranges;
    while (*end)
        end = &(*end)->next;
    *end = arena_new(&graph->arena, 1, sizeof **end, error);
    if (*end)
        **end = (UsedRange){{range.low, range.high}, NULL};
    return *end;
}

static bool rescale_lower(Flow *flow, const Value *step, Error *error) {
    ValueRange from = range_read(step, "from", (ValueRange){0, 1});
    ValueRange to = range_read(step, "to", flow_natural_range(flow));
    const Op ops[] = {
        {OP_SUBTRACT, .value = from.low},
        {OP_DIVIDE, .value = from.high - from.low},
        {OP_AT_LEAST, .value = 0},
        {OP_AT_MOST, .value = 1},
        {OP_MULTIPLY, .value = to.high - to.low},
        {OP_ADD, .value = to.low},
    };
    UsedRange *used = range_record(flow->lowering->graph,
                                   range_read(step, "from", (ValueRange){NAN, NAN}), error);
    if (!used)
        return false;
    warn_if_missing_is_reached(flow, to);
    flow->lineage.values_rescaled = true;
    if (table_find(step, "from"))
        return flow_apply(flow, ops, COUNT_OF(ops), NULL, error);
    // Gathering closes the flow, so these ops are the first of a new stage.
    ValueRange percent = range_read(step, "percentiles", (ValueRange){0, 100});
    Percentiles percentiles = {.percent = {percent.low, percent.high}, .first_op = 0, .used = used};
    if (!flow_gather(flow, &percentiles.node, error) ||
        !flow_apply(flow, ops, COUNT_OF(ops), NULL, error))
        return false;
    flow->open.stage.percentiles = percentiles;
    return true;
}

static bool range_suits_float32(ValueRange range) {
    return number_suits_float32(range.low) && number_suits_float32(range.high) &&
           number_suits_float32(range.high - range.low);
}

// A range from percentiles is known only at run time, so percentiles_fill_in() sees to that.
static bool rescale_suits_float32(const Value *step) {
    return range_suits_float32(range_read(step, "from", (ValueRange){0, 1})) &&
           range_suits_float32(range_read(step, "to", (ValueRange){0, 1}));
}

static bool rescale_check(const Value *step, Error *error) {
    ValueRange from = range_read(step, "from", (ValueRange){0, 1});
    ValueRange percent = range_read(step, "percentiles", (ValueRange){0, 100});
    if (from.low == from.high || !isfinite(from.high - from.low))
        return value_refuse(table_find(step, "from"), error,
                            "from = [%g, %g] has no usable width; give two different values",
                            from.low, from.high);
    ValueRange to = range_read(step, "to", (ValueRange){0, 1});
    if (!isfinite(to.high - to.low))
        return value_refuse(table_find(step, "to"), error,
                            "to = [%g, %g] is wider than float64 can hold; narrow it", to.low,
                            to.high);
    if (percent.low < 0 || percent.high > 100 || percent.low >= percent.high)
        return value_refuse(table_find(step, "percentiles"), error,
                            "percentiles = [%g, %g] must rise, within 0 to 100; write it like "
                            "percentiles = [0.1, 99.9]",
                            percent.low, percent.high);
    return keys_check_apart(step, "from", "percentiles", error);
}

static const Key rescale_keys[] = {
    {"to", KEY_NUMBER, LIST_OF(2, 2), .example = "[0, 255]"},
    {"from", KEY_NUMBER, LIST_OF(2, 2), .example = "[100, 4000]"},
    {"percentiles", KEY_NUMBER, LIST_OF(2, 2), .example = "[0.1, 99.9]"},
    {0},
};

const StepKind step_rescale = {"rescale",
                               STEP_COMPUTES,
                               .keys = rescale_keys,
                               .check = rescale_check,
                               .suits_float32 = rescale_suits_float32,
                               .lower = rescale_lower};
