// flip, rot90 and transpose: the moves that keep every voxel.
#include "src/steps/flow.h"

static void map_reverse(Map *map, const Shape *inner, int axis) {
    map->offset[axis] = inner->length[axis] - 1;
    map->step[axis] = -1;
}

// Moves through a map that only reorders and reverses axes.
static bool flow_turn(Flow *flow, const Map *map, Error *error) {
    Shape shape = flow->shape;
    for (int axis = 0; axis < AXES; axis++)
        shape.length[map->axis[axis]] = flow->shape.length[axis];
    return flow_move(flow, map, &shape, error);
}

static bool flip_lower(Flow *flow, const Value *step, Error *error) {
    const Value *list = table_find(step, "axis");
    int axes[AXES];
    if (!axes_read(list, &flow->shape, axes, error))
        return false;
    Map map = map_identity();
    for (int i = 0; i < list_count(list); i++)
        map_reverse(&map, &flow->shape, axes[i]);
    return flow_turn(flow, &map, error);
}

static bool rot90_lower(Flow *flow, const Value *step, Error *error) {
    int axes[AXES];
    if (!axes_read_plane(step, &flow->shape, axes, error))
        return false;
    plane_warn_if_point(&flow->shape, axes, flow->lowering->warnings);
    int64_t turns = (table_integer(step, "k", 1) % 4 + 4) % 4;
    Map map = map_identity();
    if (turns % 2 == 1) {
        map.axis[axes[0]] = axes[1];
        map.axis[axes[1]] = axes[0];
    }
    if (turns == 1 || turns == 2)
        map_reverse(&map, &flow->shape, axes[1]);
    if (turns == 2 || turns == 3)
        map_reverse(&map, &flow->shape, axes[0]);
    return flow_turn(flow, &map, error);
}

static bool transpose_lower(Flow *flow, const Value *step, Error *error) {
    const Value *list = table_find(step, "axes");
    int axes[AXES];
    if (!shape_check_each_axis(&flow->shape, list, error) ||
        !axes_read(list, &flow->shape, axes, error))
        return false;
    Map map = map_identity();
    for (int i = 0; i < flow->shape.rank; i++)
        map.axis[axes[i]] = shape_first_axis(&flow->shape) + i;
    return flow_turn(flow, &map, error);
}

static const Key flip_keys[] = {
    {"axis", KEY_AXIS, ONE_OR_UP_TO(AXES), .required = true, .example = "0"},
    {0},
};

static const Key rot90_keys[] = {
    {"k", KEY_INDEX, .example = "1"},
    {"axes", KEY_AXIS, LIST_OF(2, 2), .example = "[1, 2]"},
    {0},
};

static const Key transpose_keys[] = {
    {"axes", KEY_AXIS, LIST_OF(1, AXES), .required = true, .example = "[1, 0, 2]"},
    {0},
};

const StepKind step_flip = {"flip", STEP_MOVES, .keys = flip_keys, .lower = flip_lower};
const StepKind step_rot90 = {"rot90", STEP_MOVES, .keys = rot90_keys, .lower = rot90_lower};
const StepKind step_transpose = {"transpose", STEP_MOVES, .keys = transpose_keys,
                                 .lower = transpose_lower};
