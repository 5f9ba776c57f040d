// The list of all kinds of step, and the checks that they have in common.
#include "src/steps/axes.h"
#include "src/steps/step.h"

#include <stdio.h>

// clang-format off
#define EACH_STEP(X) \
    X(flip) X(rot90) X(transpose) X(crop) X(pad) X(take) X(split) \
    X(rotate) X(affine) X(shift) X(zoom) X(warp) \
    X(median_filter) X(remove_outliers) X(fill_missing) X(remove_stripes) \
    X(gaussian_filter) X(uniform_filter) X(minimum_filter) X(maximum_filter) \
    X(add) X(subtract) X(multiply) X(divide) X(clip) X(log) X(taper) X(rescale) X(formula) \
    X(python) X(function) \
    X(sum) X(mean) X(min) X(max) X(median) X(std) X(bin)
// clang-format on

#define DECLARATION(name) extern const StepKind step_##name;
#define ADDRESS(name) &step_##name,
#define NAME(name) #name,

EACH_STEP(DECLARATION)
static const StepKind *const kinds[] = {EACH_STEP(ADDRESS)};
static const char *const names[] = {EACH_STEP(NAME) NULL};

static const Key common_keys[] = {
    {"op", .type = KEY_CHOICE, .choices = names, .example = "\"flip\""},
    {"name", .type = KEY_TEXT, .example = "\"tilt\""},
    {0},
};

const StepKind *step_kind(const Value *step) {
    return kinds[table_integer(step, "op", 0)];
}

bool step_check(Value *step, Error *error) {
    Value *op = table_find(step, "op");
    if (!op)
        return value_refuse(step, error, "this step has no 'op'; add it, like op = \"flip\"");
    if (!key_check(op, &common_keys[0], error))
        return false;
    const StepKind *kind = step_kind(step);
    Text title;
    snprintf(title.text, sizeof title.text, "the %s step", kind->name);
    return keys_check(step, title.text, kind->keys, common_keys, error) &&
           axes_check_distinct(table_find(step, "axis"), error) &&
           axes_check_distinct(table_find(step, "axes"), error) &&
           (!kind->check || kind->check(step, error));
}
