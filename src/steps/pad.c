// The pad step. With a constant, it becomes a copy whose source covers only part of its result. In
// the other modes it becomes a take along each padded axis.
#include "kernels/position.h"
#include "src/steps/flow.h"

#include <math.h>

// NumPy's names. Its "reflect" is SciPy's "mirror", and its "symmetric" is SciPy's "reflect".
static const char *const pad_modes[] = {"constant", "edge", "reflect", "symmetric", NULL};
static const Mode pad_extensions[] = {MODE_GRID_CONSTANT, MODE_NEAREST, MODE_MIRROR, MODE_REFLECT};

static Mode pad_mode(const Value *step) {
    return pad_extensions[table_integer(step, "mode", 0)];
}

static bool flow_extend_axis(Flow *flow, int axis, int64_t before, int64_t length, Error *error) {
    int64_t *indices = lowering_reserve(flow->lowering, flow->step, length, sizeof *indices, error);
    if (!indices)
        return false;
    Mode mode = pad_mode(flow->step);
    for (int64_t i = 0; i < length; i++)
        indices[i] = mode_extend(mode, i - before, flow->shape.length[axis]);
    Shape shape = flow->shape;
    shape.length[axis] = length;
    Stage *stage = flow_open_picking(flow, PRIMITIVE_TAKE, &shape, NULL, error);
    if (!stage)
        return false;
    stage->recipe.take_axis = axis;
    return lowering_add_table(flow->lowering, "indices", DTYPE_I64, indices, length, axis,
                              &stage->input[stage->input_count++], error);
}

// `kept` is where the data lies in the padded `shape`.
static bool flow_extend_axes(Flow *flow, const Box *kept, const Shape *shape, Error *error) {
    for (int axis = LAST_AXIS; axis >= 0; axis--)
        if (shape->length[axis] > kept->count[axis] &&
            !flow_extend_axis(flow, axis, kept->start[axis], shape->length[axis], error))
            return false;
    return true;
}

static bool pad_lower(Flow *flow, const Value *step, Error *error) {
    const Value *width = table_find(step, "width"), *fill = table_find(step, "value");
    // As in NumPy, a single pair serves every axis.
    if ((width->count != 1 && !shape_check_each_axis(&flow->shape, width, error)) ||
        !flow_check_fill(flow, fill, error))
        return false;
    Shape shape = flow->shape;
    Box kept = shape_box(&shape);
    Map map = map_identity();
    for (int row = 0, axis = shape_first_axis(&shape); axis < AXES; row++, axis++) {
        const Value *pair = &width->items[row % width->count];
        kept.start[axis] = list_integer(pair, 0);
        map.offset[axis] = -kept.start[axis];
        shape.length[axis] += list_integer(pair, 0) + list_integer(pair, 1);
    }
    IndexChange change = change_from_map(&map);
    if (!flow_trace(flow, &change, &shape, error))
        return false;
    if (extent_voxels(shape.length) == box_voxels(&kept))
        return true;
    if (pad_mode(step) != MODE_GRID_CONSTANT)
        return flow_extend_axes(flow, &kept, &shape, error);
    Stage *stage = flow_open_picking(flow, PRIMITIVE_COPY, &shape, fill, error);
    if (!stage)
        return false;
    stage->source_shape = shape;
    stage->source_box = kept;
    // The stride times the padding could overflow where the padding is absurdly long.
    for (int axis = 0; axis < AXES; axis++)
        if (fabs((double)stage->input[INPUT_SOURCE].map.step[axis]) *
                (double)kept.start[stage->input[INPUT_SOURCE].map.axis[axis]] >
            0x1p60)
            return value_refuse(width, error, "this padding is too wide to address; use less");
    stage->input[INPUT_SOURCE].map = map_compose(&stage->input[INPUT_SOURCE].map, &map);
    return true;
}

static bool pad_check(const Value *step, Error *error) {
    const Value *fill = table_find(step, "value");
    return !fill || pad_mode(step) == MODE_GRID_CONSTANT ||
           value_refuse(fill, error,
                        "only mode = \"constant\" pads with a value; remove 'value' or 'mode'");
}

static const Key pad_keys[] = {
    {"width", KEY_LENGTH(0), .form = FORM_ROWS, .fewest = 2, .longest = 2, .required = true,
     .example = "[[0, 0], [8, 8], [0, 16]]"},
    {"value", KEY_VOXEL, .example = "0"},
    {"mode", KEY_CHOICE, .choices = pad_modes, .example = "\"edge\""},
    {0},
};

const StepKind step_pad = {"pad", STEP_MOVES, .keys = pad_keys, .check = pad_check,
                           .lower = pad_lower};
