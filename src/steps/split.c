// The split step, which reshapes one axis into several. A map cannot make one index out of two, so
// each cut is a resampling of order 0 that reads index outer * inner length + inner.
#include "kernels/position.h"
#include "src/steps/flow.h"

#include <inttypes.h>

// Reads the new lengths, and works out the one that is -1.
static bool lengths_read(const Value *list, int64_t whole, int64_t lengths[AXES], Error *error) {
    double product = 1; // It could overflow an integer.
    for (int i = 0; i < list->count; i++)
        product *= fabs((double)list_integer(list, i));
    double total = 1;
    for (int i = 0; i < list->count; i++) {
        int64_t length = list_integer(list, i);
        lengths[i] = length < 0 ? (int64_t)((double)whole / product) : length;
        total *= (double)lengths[i];
    }
    return total == (double)whole ||
           value_refuse(list, error,
                        "these lengths cannot multiply to the axis's length, %" PRId64
                        "; check 'shape' and 'axis', or crop the axis first",
                        whole);
}

// Splits `axis` in two. It keeps the inner length, and the outer goes before it, which moves the
// earlier axes up by one.
static bool flow_cut(Flow *flow, int axis, int64_t outer, Error *error) {
    int64_t whole = flow->shape.length[axis], inner = whole / outer;
    int spare = inner == 1 ? axis : axis - 1; // A cut that leaves a length of 1 is only a move.
    Map map = map_identity();
    Shape shape = flow->shape;
    shape.rank++;
    map.step[0] = 0;
    for (int later = 1; later <= spare; later++) {
        map.axis[later] = later - 1;
        shape.length[later - 1] = flow->shape.length[later];
    }
    shape.length[spare] = 1;
    Text earlier_moves = flow->moves_label;
    if (!flow_move(flow, &map, &shape, error))
        return false;
    if (outer == 1 || inner == 1)
        return true;

    flow->moves_label = earlier_moves; // The stage names this step.
    shape.length[axis - 1] = outer;
    shape.length[axis] = inner;
    // Nothing says what the two new axes mean, so neither has the old one's name or coordinates.
    Map kept = map_identity();
    kept.step[axis - 1] = kept.step[axis] = 0;
    IndexChange change = change_from_map(&kept);
    Stage *stage = flow_trace(flow, &change, &shape, error)
                       ? flow_open_picking(flow, PRIMITIVE_RESAMPLE, &shape, NULL, error)
                       : NULL;
    if (stage)
        stage->recipe.resample = (Resample){.axis_count = 2,
                                            .axis = {axis - 1, axis},
                                            .length = {1, whole},
                                            .matrix = {{0, 0}, {(double)inner, 1}},
                                            .mode = MODE_NEAREST};
    return stage != NULL;
}

static bool split_lower(Flow *flow, const Value *step, Error *error) {
    const Value *named = table_find(step, "axis"), *list = table_find(step, "shape");
    int axis = shape_first_axis(&flow->shape);
    int64_t lengths[AXES] = {0};
    if (!shape_check_rank(&flow->shape, step, 1, error) ||
        (named && !axis_read(named, &flow->shape, &axis, error)) ||
        !lengths_read(list, flow->shape.length[axis], lengths, error))
        return false;
    if (flow->shape.rank + list->count - 1 > AXES)
        return value_refuse(
            list, error, "the result would have %d axes, and the limit is %d; give fewer lengths",
            flow->shape.rank + list->count - 1, AXES);
    if ((double)flow->shape.length[axis] > POSITION_LIMIT)
        return value_refuse(step, error, "an axis of up to %g voxels can be split; crop it first",
                            POSITION_LIMIT);
    for (int i = 0; i + 1 < list->count; i++)
        if (!flow_cut(flow, axis, lengths[i], error))
            return false;
    return true;
}

static bool split_check(const Value *step, Error *error) {
    const Value *list = table_find(step, "shape");
    int unknown = 0;
    for (int i = 0; i < list->count; i++) {
        unknown += list_integer(list, i) < 0;
        if (unknown > 1 || list_integer(list, i) == 0)
            return value_refuse(list, error,
                                "each length in 'shape' must be at least 1, but for one, which may "
                                "be -1 to take what is left");
    }
    return true;
}

static const Key split_keys[] = {
    {"axis", KEY_AXIS, .example = "0"},
    {"shape", KEY_LENGTH(-1), LIST_OF(1, AXES), .required = true, .example = "[-1, 180]"},
    {0},
};

const StepKind step_split = {"split", STEP_MOVES, .keys = split_keys, .check = split_check,
                             .lower = split_lower};
