// remove_stripes, and the median along an axis. Both are made of the sort primitive.
#include "kernels/sort.h"

#include "src/steps/reduce.h"
#include "src/steps/window.h"

#include <inttypes.h>

// Opens a stage that keeps the stored type. The caller has marked the bad pixels.
static Stage *flow_open_sort(Flow *flow, Sort sort, Error *error) {
    Shape shape = flow->shape;
    shape.length[sort.axis] = sort_result_length(&sort);
    Stage *stage = flow_open_picking(flow, PRIMITIVE_SORT, &shape, NULL, error);
    if (!stage)
        return NULL;
    stage->recipe.sort = sort;
    stage->recipe.window = window_start(&shape, MODE_REFLECT);
    return stage;
}

// A rank is stored in a voxel of the data's type, so single bytes become int16 first.
static bool flow_widen_bytes(Flow *flow, Error *error) {
    if (!flow_close(flow, error))
        return false;
    if (dtype_size(flow->lowering->graph->nodes[flow->link.node].type) > 1)
        return true;
    if (!flow_open(flow, PRIMITIVE_COPY, &flow->shape, "widen", error))
        return false;
    flow->open.type = DTYPE_I16;
    return true;
}

// Stores the open stage with an axis last, so that its lines are contiguous for both of the kernels
// that use them. The flow's own indices stay as they are.
static void flow_store_last(Flow *flow, int axis) {
    Map swap = map_identity();
    swap.axis[axis] = LAST_AXIS;
    swap.axis[LAST_AXIS] = axis;
    flow->open.stage.placement = flow->link.map = swap;
    flow->open.shape.length[axis] = flow->shape.length[LAST_AXIS];
    flow->open.shape.length[LAST_AXIS] = flow->shape.length[axis];
}

static bool stripes_read(const Flow *flow, const Value *step, Sort *sort, Error *error) {
    const Value *axis = table_find(step, "axis");
    sort->axis = shape_first_axis(&flow->shape);
    if (!shape_check_rank(&flow->shape, step, 2, error) ||
        (axis && !axis_read(axis, &flow->shape, &sort->axis, error)))
        return false;
    sort->length = flow->shape.length[sort->axis];
    if (sort->axis == LAST_AXIS)
        return value_refuse(axis, error,
                            "remove_stripes filters along the last axis, so that cannot hold the "
                            "angles too; set 'axis' to the angles' axis, or transpose first");
    return sort->length <= MAX_SORTED_LENGTH ||
           value_refuse(step, error,
                        "remove_stripes sorts up to %d angles, and axis %d of shape %s has %" PRId64
                        "; check 'axis', or split that axis into parts first",
                        MAX_SORTED_LENGTH, sort->axis - shape_first_axis(&flow->shape),
                        shape_text(&flow->shape).text, sort->length);
}

static bool stripes_lower(Flow *flow, const Value *step, Error *error) {
    Sort sort = {.result = SORT_RANKED};
    if (!stripes_read(flow, step, &sort, error) || !flow_mark_missing(flow, error) ||
        !flow_widen_bytes(flow, error) || !flow_open_sort(flow, sort, error))
        return false;
    flow_store_last(flow, sort.axis);
    sort.result = SORT_UNDONE;
    Stage *stage = flow_open_sort(flow, sort, error);
    if (stage)
        stage->recipe.window.size[LAST_AXIS] = (int)table_integer(step, "size", 1);
    return stage != NULL;
}

static bool median_lower(Flow *flow, const Value *step, Error *error) {
    const Value *axis = table_find(step, "axis");
    Sort sort = {.result = SORT_MEDIAN};
    int axes[AXES];
    if (!axes_read(axis, &flow->shape, axes, error))
        return false;
    sort.axis = axes[0];
    sort.length = flow->shape.length[sort.axis];
    if (sort.length > INT32_MAX)
        return value_refuse(axis, error,
                            "a median is found among fewer than 2^31 voxels, and this axis has "
                            "%" PRId64 "; crop or bin it first",
                            sort.length);
    Shape shape = flow->shape;
    shape.length[sort.axis] = 1;
    Stage *stage = flow_mark_missing(flow, error)
                       ? flow_open(flow, PRIMITIVE_SORT, &shape, "median", error)
                       : NULL;
    if (!stage)
        return false;
    stage->recipe.sort = sort;
    stage->recipe.window = window_start(&shape, MODE_REFLECT);
    bool is_dropped[AXES] = {false};
    is_dropped[sort.axis] = true;
    return flow_drop_axes(flow, is_dropped, error);
}

static bool median_check(const Value *step, Error *error) {
    const Value *axis = table_find(step, "axis");
    return list_count(axis) == 1 ||
           value_refuse(axis, error,
                        "a median is found along one axis; for a median of medians, give each axis "
                        "a step of its own");
}

static const Key stripes_keys[] = {
    {"size", KEY_INTEGER, .least = 1, .most = MAX_MEDIAN_VOXELS, .required = true, .example = "21"},
    {"axis", KEY_AXIS, .example = "0"},
    {0},
};

static const Key median_keys[] = {
    {"axis", KEY_AXIS, ONE_OR_UP_TO(AXES), .required = true, .example = "0"},
    {0},
};

const StepKind step_remove_stripes = {"remove_stripes", STEP_SELECTS, .keys = stripes_keys,
                                      .lower = stripes_lower};
const StepKind step_median = {"median", STEP_COMPUTES, .keys = median_keys, .check = median_check,
                              .lower = median_lower};
