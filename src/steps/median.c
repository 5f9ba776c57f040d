// median_filter, remove_outliers and fill_missing. Each is one stage of the median primitive, and
// they differ only in which voxels the median replaces.
#include "kernels/window.h"
#include "src/steps/window.h"

enum { SIDE_BRIGHT, SIDE_DARK, SIDE_BOTH };

static bool window_check_voxels(const Window *window, const Value *size, Error *error) {
    double voxels = 1; // The product could overflow an integer.
    for (int axis = 0; axis < AXES; axis++)
        voxels *= window->size[axis];
    return voxels <= MAX_MEDIAN_VOXELS ||
           value_refuse(size, error,
                        "a median is found in windows of up to %d voxels, and this one has %.0f; "
                        "lower the size, or give a list such as [1, 5, 5] to filter fewer axes",
                        MAX_MEDIAN_VOXELS, voxels);
}

static Median median_read(const Value *step) {
    int64_t side = table_integer(step, "side", SIDE_BRIGHT);
    return (Median){.replaces = (Replaced)step_kind(step)->variant,
                    .removes_bright = side != SIDE_DARK,
                    .removes_dark = side != SIDE_BRIGHT,
                    .threshold = table_number(step, "threshold", 0)};
}

static bool median_lower(Flow *flow, const Value *step, Error *error) {
    Window window;
    const Value *cval;
    if (!window_read(flow, &window, &cval, error) ||
        !window_check_voxels(&window, table_find(step, "size"), error) ||
        !flow_check_fill(flow, cval, error) || !flow_mark_missing(flow, error))
        return false;
    Stage *stage = flow_open_picking(flow, PRIMITIVE_MEDIAN, &flow->shape, cval, error);
    if (!stage)
        return false;
    stage->recipe.window = window;
    stage->recipe.median = median_read(step);
    if (stage->recipe.median.replaces != REPLACES_MISSING)
        return true;
    if (dtype_is_float(flow->open.type))
        flow->lineage.values_copied = false; // It may give the mean of two voxels.
    else
        warnings_add(flow->lowering->warnings,
                     "fill_missing has no effect, since %s has no NaN; give the value that marks "
                     "bad pixels as the input's 'missing'",
                     dtype_name(flow->open.type));
    return true;
}

static bool outliers_check(const Value *step, Error *error) {
    return table_number(step, "threshold", 0) >= 0 ||
           value_refuse(table_find(step, "threshold"), error,
                        "threshold is a distance from the median, so it cannot be negative; to "
                        "remove voxels below the median, set side = \"dark\"");
}

static const Key median_keys[] = {FILTER_SIZE_KEY(MAX_MEDIAN_VOXELS), FILTER_MODE_KEYS, {0}};

static const char *const sides[] = {
    [SIDE_BRIGHT] = "bright", [SIDE_DARK] = "dark", [SIDE_BOTH] = "both", NULL};

static const Key outlier_keys[] = {
    FILTER_SIZE_KEY(MAX_MEDIAN_VOXELS),
    {"threshold", KEY_NUMBER, .required = true, .example = "500"},
    {"side", KEY_CHOICE, .choices = sides, .example = "\"both\""},
    FILTER_MODE_KEYS,
    {0},
};

#define REPLACING(voxels) STEP_SELECTS, .variant = (voxels), .lower = median_lower

const StepKind step_median_filter = {"median_filter", REPLACING(REPLACES_ALL), .keys = median_keys};
const StepKind step_fill_missing = {"fill_missing", REPLACING(REPLACES_MISSING),
                                    .keys = median_keys};
const StepKind step_remove_outliers = {"remove_outliers", REPLACING(REPLACES_OUTLIERS),
                                       .keys = outlier_keys, .check = outliers_check};
