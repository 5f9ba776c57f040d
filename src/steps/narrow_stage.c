#include "src/steps/narrow_stage.h"

#include "src/steps/packing.h"
#include "src/steps/primitives/primitive.h"

// The most restrictive use of a kernel axis among the inputs of a stage's primitive.
static AxisUse stage_axis_use(const Stage *stage, int axis) {
    AxisUse use = AXIS_BATCHED;
    for (int input = 0; input < stage_primitive_inputs(stage); input++)
        use = (AxisUse)max_i64(use, stage_kind(stage)->axis_use(stage, input, axis));
    return use;
}

void subset_fit_stage(Subset *subset, const Stage *stage, Map *map) {
    for (int kernel_axis = 0; kernel_axis < AXES; kernel_axis++) {
        int axis = stage->placement.axis[kernel_axis];
        Picks *picks = &subset->along[axis];
        if (stage->placement.step[kernel_axis] != 0 &&
            stage_axis_use(stage, kernel_axis) >= AXIS_GROUPED)
            picks_widen(picks, picks->first, picks_end(picks), map, axis);
    }
}

// The box of one input that a stage reads, along those axes where it reads a range.
static Box input_reach(const Graph *graph, const Stage *stage, int input, const Subset *kernel) {
    Box box;
    for (int axis = 0; axis < AXES; axis++) {
        bool is_range = stage_axis_use(stage, axis) >= AXIS_GROUPED;
        box.start[axis] = is_range ? kernel->along[axis].first : 0;
        box.count[axis] = is_range ? picks_count(&kernel->along[axis]) : 1;
    }
    Box reach = stage_reach(graph, stage, input, &box, REACH_EXACT);
    // If every result is the fill, nothing will be read, and so any box will do.
    return box_voxels(&reach) > 0 ? reach : stage->source_box;
}

bool input_needed(Graph *graph, const int *users, const Stage *stage, int input,
                  const Subset *kernel, Subset *needed, Error *error) {
    Box reach = input_reach(graph, stage, input, kernel);
    *needed = *kernel;
    for (int axis = 0; axis < AXES; axis++) {
        AxisUse use = stage_kind(stage)->axis_use(stage, input, axis);
        Picks *picks = &needed->along[axis];
        if (use >= AXIS_GROUPED)
            *picks = picks_range(reach.start[axis], reach.count[axis]);
        else if (use == AXIS_LOOKED_UP && !take_pack(graph, users, stage, axis, picks, error))
            return false;
    }
    return true;
}

void stage_renumber(Stage *stage, const Subset *kernel, const Subset *needed) {
    for (int axis = 0; axis < AXES; axis++) {
        if (stage_axis_use(stage, axis) != AXIS_POSITIONED) {
            int64_t count = picks_count(&needed[INPUT_SOURCE].along[axis]);
            stage->source_shape.length[axis] = stage->source_box.count[axis] = count;
            continue;
        }
        stage->placement.offset[axis] += kernel->along[axis].first;
        for (int input = 0; input < stage_primitive_inputs(stage); input++) {
            Map to_places = map_identity();
            to_places.offset[axis] = -needed[input].along[axis].first;
            stage->input[input].map = map_compose(&stage->input[input].map, &to_places);
        }
    }
}
