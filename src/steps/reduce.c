// sum, mean, min, max, std and bin. A long reduction is a chain of short ones, fixed by the shape
// alone: no block then needs a whole axis, and no partition changes the order of additions.
#include "src/steps/reduce.h"

#include <inttypes.h>
#include <string.h>

// One stage combines at most MAX_FACTOR voxels along one axis. A bin of up to MAX_BIN_VOXELS is
// done by one stage over all its axes. Changing either would change the order of additions, and so
// the bits.
enum { MAX_FACTOR = 32, MAX_BIN_VOXELS = 512 };

typedef enum { METHOD_MEAN, METHOD_SUM, METHOD_MIN, METHOD_MAX, METHOD_MODE } ReduceMethod;

static Reducer method_reducer(ReduceMethod method) {
    return method == METHOD_MIN ? REDUCE_MIN : method == METHOD_MAX ? REDUCE_MAX : REDUCE_SUM;
}

// How many voxels the next stage combines along an axis. If the whole axis becomes one voxel, its
// last group may be short. Otherwise the factor must divide the bin, so that no group straddles
// two.
static int64_t factor_next(int64_t remaining, int64_t length) {
    if (remaining == length)
        return min_i64(remaining, MAX_FACTOR);
    for (int64_t factor = MAX_FACTOR; factor > 1; factor--)
        if (remaining % factor == 0)
            return factor;
    return remaining;
}

// Moves the next stage's factors out of `remaining`. The slowest axis goes first, as it leaves
// rows whole for vector code.
static void factors_split(int64_t remaining[AXES], const Shape *shape, bool at_once,
                          int64_t factor[AXES]) {
    bool found = false;
    for (int axis = 0; axis < AXES; axis++) {
        factor[axis] = at_once ? remaining[axis]
                       : found ? 1
                               : factor_next(remaining[axis], shape->length[axis]);
        found |= factor[axis] > 1;
        remaining[axis] = divide_up(remaining[axis], factor[axis]);
    }
}

// Partial sums are float64. Partial extremes are exact in the type that they came from.
static void flow_keep_partial(Flow *flow, Reducer reducer) {
    Stage *stage = &flow->open.stage;
    DType stored = flow->lowering->graph->nodes[stage->input[INPUT_SOURCE].node].type;
    if (reducer == REDUCE_SUM)
        flow->open.type = stage->recipe.working = DTYPE_F64;
    else if (dtype_size(stored) < 8)
        flow->open.type = stored;
}

// Each factor divides the length of its axis.
static bool flow_reduce(Flow *flow, ReduceMethod method, int64_t remaining[AXES], bool at_once,
                        Error *error) {
    double voxels = (double)extent_voxels(remaining);
    flow->lineage.values_rescaled |= method == METHOD_SUM;
    if (!flow_mark_missing(flow, error))
        return false;
    while (extent_voxels(remaining) > 1) {
        Reduce reduce = {.reducer = method_reducer(method), .divisor = 1};
        Shape shape = flow->shape;
        factors_split(remaining, &shape, at_once, reduce.factor);
        for (int axis = 0; axis < AXES; axis++)
            shape.length[axis] = divide_up(shape.length[axis], reduce.factor[axis]);
        Stage *stage =
            flow_open(flow, PRIMITIVE_REDUCE, &shape, step_kind(flow->step)->name, error);
        if (!stage)
            return false;
        if (extent_voxels(remaining) > 1)
            flow_keep_partial(flow, reduce.reducer);
        else if (method == METHOD_MEAN)
            reduce.divisor = voxels;
        stage->recipe.reduce = reduce;
    }
    return true;
}

bool flow_drop_axes(Flow *flow, const bool is_dropped[AXES], Error *error) {
    Shape shape = {0, {1, 1, 1, 1, 1, 1}};
    Map map = {0};
    for (int axis = LAST_AXIS; axis >= shape_first_axis(&flow->shape); axis--) {
        if (is_dropped[axis])
            continue;
        map.axis[axis] = LAST_AXIS - shape.rank++;
        map.step[axis] = 1;
        shape.length[map.axis[axis]] = flow->shape.length[axis];
    }
    return flow_move(flow, &map, &shape, error);
}

// Reduces each marked axis to a length of 1.
static bool flow_reduce_axes(Flow *flow, ReduceMethod method, const bool is_reduced[AXES],
                             Error *error) {
    int64_t factor[AXES];
    for (int axis = 0; axis < AXES; axis++)
        factor[axis] = is_reduced[axis] ? flow->shape.length[axis] : 1;
    return flow_reduce(flow, method, factor, false, error);
}

static bool reduced_axes_read(const Flow *flow, bool is_reduced[AXES], Error *error) {
    const Value *list = table_find(flow->step, "axis");
    int axes[AXES];
    if (!axes_read(list, &flow->shape, axes, error))
        return false;
    for (int i = 0; i < list_count(list); i++)
        is_reduced[axes[i]] = true;
    return true;
}

static bool reduction_lower(Flow *flow, const Value *step, Error *error) {
    bool is_reduced[AXES] = {false};
    return reduced_axes_read(flow, is_reduced, error) &&
           flow_reduce_axes(flow, (ReduceMethod)step_kind(step)->variant, is_reduced, error) &&
           flow_drop_axes(flow, is_reduced, error);
}

// The flow must have no open stage, since the mean is found by a copy of it.
static bool flow_square_deviations(Flow *flow, const bool is_reduced[AXES], Error *error) {
    Flow mean = *flow;
    if (!flow_reduce_axes(&mean, METHOD_MEAN, is_reduced, error) || !flow_close(&mean, error))
        return false;
    Map broadcast = map_identity();
    for (int axis = 0; axis < AXES; axis++)
        broadcast.step[axis] = !is_reduced[axis];
    Link operand = {mean.link.node, map_compose(&mean.link.map, &broadcast)};
    const Op ops[] = {{.code = OP_SUBTRACT}, {.code = OP_SQUARE}};
    return flow_apply(flow, ops, COUNT_OF(ops), &operand, error);
}

// As in NumPy, the mean comes first, so a large mean costs no accuracy. All the stages work in
// float64, since the squares could overflow float32.
static bool std_lower(Flow *flow, const Value *step, Error *error) {
    (void)step;
    bool is_reduced[AXES] = {false};
    if (!reduced_axes_read(flow, is_reduced, error) || !flow_mark_missing(flow, error) ||
        !flow_close(flow, error))
        return false;
    flow->lineage.values_rescaled = true; // A reader must not add `add_offset` to a spread.
    DType working = flow->lowering->working;
    flow->lowering->working = DTYPE_F64;
    bool ok = flow_square_deviations(flow, is_reduced, error) &&
              flow_reduce_axes(flow, METHOD_MEAN, is_reduced, error) &&
              flow_drop_axes(flow, is_reduced, error) &&
              flow_apply(flow, &(Op){.code = OP_SQRT}, 1, NULL, error);
    flow->open.type = flow->lowering->working = working;
    return ok && flow_close(flow, error);
}

// The mode is one of the voxels, so it keeps every bit.
static bool flow_vote(Flow *flow, const int64_t factor[AXES], const Shape *binned, Error *error) {
    if (extent_voxels(factor) > MAX_VOTERS)
        return value_refuse(table_find(flow->step, "factor"), error,
                            "the mode is found in bins of up to %d voxels, and these have %" PRId64
                            "; bin in two steps",
                            MAX_VOTERS, extent_voxels(factor));
    Stage *stage = flow_mark_missing(flow, error)
                       ? flow_open_picking(flow, PRIMITIVE_VOTE, binned, NULL, error)
                       : NULL;
    if (stage)
        memcpy(stage->recipe.reduce.factor, factor, sizeof stage->recipe.reduce.factor);
    return stage != NULL;
}

static ReduceMethod bin_method(const Value *step) {
    return (ReduceMethod)table_integer(step, "method", METHOD_MEAN);
}

static StepEffect bin_effect(const Value *step) {
    ReduceMethod method = bin_method(step);
    return method == METHOD_MEAN || method == METHOD_SUM ? STEP_COMPUTES : STEP_SELECTS;
}

static bool bin_lower(Flow *flow, const Value *step, Error *error) {
    const Value *list = table_find(step, "factor");
    if (!shape_check_rank(&flow->shape, list, list->count, error))
        return false;
    Shape covered = flow->shape, binned = flow->shape;
    IndexChange change = {0};
    int64_t factor[AXES];
    for (int axis = 0, item = list->count - AXES; axis < AXES; axis++, item++) {
        factor[axis] = item < 0 ? 1 : list_integer(list, item);
        if (factor[axis] > covered.length[axis])
            return value_refuse(list, error,
                                "a bin of %" PRId64 " is longer than axis %d of shape %s, so the "
                                "result is empty; the factors are for the last axes",
                                factor[axis], axis - shape_first_axis(&binned),
                                shape_text(&flow->shape).text);
        binned.length[axis] /= factor[axis];
        covered.length[axis] = binned.length[axis] * factor[axis];
        change.matrix[axis][axis] = (double)factor[axis];
        change.offset[axis] = (double)(factor[axis] - 1) / 2;
    }
    Map identity = map_identity();
    if (!flow_move(flow, &identity, &covered, error) || !flow_trace(flow, &change, &binned, error))
        return false;
    if (bin_method(step) == METHOD_MODE)
        return flow_vote(flow, factor, &binned, error);
    return flow_reduce(flow, bin_method(step), factor, extent_voxels(factor) <= MAX_BIN_VOXELS,
                       error);
}

static const Key reduction_keys[] = {
    {"axis", KEY_AXIS, ONE_OR_UP_TO(AXES), .required = true, .example = "0"},
    {0},
};

static const char *const bin_methods[] = {
    [METHOD_MEAN] = "mean", [METHOD_SUM] = "sum",   [METHOD_MIN] = "min",
    [METHOD_MAX] = "max",   [METHOD_MODE] = "mode", NULL};

static const Key bin_keys[] = {
    {"factor", KEY_LENGTH(1), LIST_OF(1, AXES), .required = true, .example = "[2, 2, 2]"},
    {"method", KEY_CHOICE, .choices = bin_methods, .example = "\"sum\""},
    {0},
};

#define REDUCTION(method) .variant = (method), .keys = reduction_keys, .lower = reduction_lower

const StepKind step_sum = {"sum", STEP_COMPUTES, .needs_float64 = true, REDUCTION(METHOD_SUM)};
const StepKind step_mean = {"mean", STEP_COMPUTES, REDUCTION(METHOD_MEAN)};
const StepKind step_min = {"min", STEP_SELECTS, REDUCTION(METHOD_MIN)};
const StepKind step_max = {"max", STEP_SELECTS, REDUCTION(METHOD_MAX)};
const StepKind step_std = {"std", STEP_COMPUTES, .keys = reduction_keys, .lower = std_lower};
const StepKind step_bin = {"bin", STEP_COMPUTES, .effect_of = bin_effect, .keys = bin_keys,
                           .lower = bin_lower};
