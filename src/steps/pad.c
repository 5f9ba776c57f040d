// The pad step. It becomes a copy whose source covers only part of its result.
#include "src/steps/flow.h"

#include <math.h>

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

static const Key pad_keys[] = {
    {"width", KEY_LENGTH(0), .form = FORM_ROWS, .fewest = 2, .longest = 2, .required = true,
     .example = "[[0, 0], [8, 8], [0, 16]]"},
    {"value", KEY_VOXEL, .example = "0"},
    {0},
};

const StepKind step_pad = {"pad", STEP_MOVES, .keys = pad_keys, .lower = pad_lower};
