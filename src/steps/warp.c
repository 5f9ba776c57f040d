// The warp step, and the shift of each frame by its own row of a table. Both resample at positions
// that come from an operand.
#include "src/steps/warp.h"

#include "core/heading.h"
#include "src/steps/position_table.h"
#include "src/steps/resample.h"
#include "src/steps/step_list.h"

#include <inttypes.h>

// An operand, as the positions along each of the last `count` axes.
typedef struct {
    Operand operand;
    const Value *place; // The key that names it.
    int count;
    int list_axis; // The operand's axis that has one index for each of those axes.
    Map map;       // From the indices of the result to the operand's, at index 0 of that axis.
    bool is_shift;
} Warp;

static bool warp_open(Warp *warp, Flow *flow, Error *error) {
    static const char *const keys[] = {"file", "dataset", "source"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (table_find(flow->step, keys[i]))
            warp->place = table_find(flow->step, keys[i]);
    return step_operand(flow->lowering, flow->step, &warp->operand, error);
}

static Resample warp_resample(const Warp *warp, const Flow *flow) {
    Resample resample = {.axis_count = warp->count,
                         .order = (int)table_integer(flow->step, "order", 1),
                         .mode = (Mode)table_integer(flow->step, "mode", MODE_CONSTANT),
                         .is_shift = warp->is_shift};
    for (int row = 0; row < warp->count; row++) {
        resample.axis[row] = AXES - warp->count + row;
        resample.length[row] = flow->shape.length[resample.axis[row]];
        resample.matrix[row][row] = warp->is_shift;
    }
    return resample;
}

// A position that is NaN gives `cval` in every mode, so that key always counts.
static bool flow_warp(Flow *flow, const Warp *warp, const Shape *shape, Error *error) {
    const Value *cval = table_find(flow->step, "cval");
    Transform identity;
    if (!transform_start(&identity, &flow->shape, warp->place, warp->count, error))
        return false;
    Resample resample = warp_resample(warp, flow);
    if (!transform_check_reach(&identity, flow, error) ||
        !shape_check_size(shape, flow->step, "this step's result", error) ||
        (resample.order == 0 && !flow_check_fill(flow, cval, error)) ||
        !flow_check_labels(flow, resample.order, error) || !flow_mark_missing(flow, error))
        return false;
    Stage *stage = flow_open_resampling(flow, PRIMITIVE_WARP, resample, shape, cval, error);
    if (!stage)
        return false;
    const Link *link = &warp->operand.link;
    Map map = warp->map;
    for (int row = 0; row < warp->count; row++) {
        map.offset[warp->list_axis] = row;
        stage->input[stage->input_count++] = (Link){link->node, map_compose(&link->map, &map)};
        lineage_warp(&flow->lineage, resample.axis[row], warp->is_shift);
    }
    stage->positions = position_table_make(flow->lowering, flow->step, stage, shape, error);
    return stage->positions != NULL;
}

// Removes `count` axes of length 1, from `first` on.
static bool flow_drop_axes(Flow *flow, int first, int count, Error *error) {
    Shape shape = {flow->shape.rank - count, {1, 1, 1, 1, 1, 1}};
    Map map = {0};
    for (int axis = 0; axis < AXES; axis++) {
        if (axis >= first && axis < first + count)
            continue;
        map.axis[axis] = axis < first ? axis + count : axis;
        map.step[axis] = 1;
        shape.length[map.axis[axis]] = flow->shape.length[axis];
    }
    return count == 0 || flow_move(flow, &map, &shape, error);
}

static bool warp_lower(Flow *flow, const Value *step, Error *error) {
    (void)step;
    Warp warp = {0};
    if (!warp_open(&warp, flow, error))
        return false;
    const Shape *given = &warp.operand.shape;
    int result_axes = given->rank - 1;
    int64_t count = result_axes < 1 ? 0 : given->length[shape_first_axis(given)];
    if (count < 2 || count > MAX_RESAMPLED_AXES || result_axes > count)
        return value_refuse(warp.place, error,
                            "%s '%.200s' has shape %s, but warp needs 2 x rows x columns or 3 x "
                            "slices x rows x columns, as map_coordinates does. A source can "
                            "transpose or stack the positions first",
                            warp.place->key, warp.place->text, shape_text(given).text);
    warp.count = (int)count;
    warp.list_axis = shape_first_axis(given);
    warp.map = map_identity();
    Shape shape = flow->shape;
    for (int axis = 0; axis < AXES; axis++) {
        warp.map.step[axis] = axis > warp.list_axis;
        if (axis >= AXES - warp.count)
            shape.length[axis] = axis > warp.list_axis ? given->length[axis] : 1;
    }
    return flow_warp(flow, &warp, &shape, error) &&
           flow_drop_axes(flow, AXES - warp.count, warp.count - result_axes, error);
}

// A source may have rearranged the columns, so only a table that the step itself names is checked.
static void shift_check_heading(const Warp *warp, const Flow *flow) {
    if (table_find(flow->step, "source"))
        return;
    const Graph *graph = flow->lowering->graph;
    const DatasetInfo *table = graph->datasets[graph->nodes[warp->operand.link.node].dataset];
    heading_check_axes(table->heading, warp->count, table->file, flow->lowering->warnings);
}

bool flow_shift_frames(Flow *flow, Error *error) {
    Warp warp = {.is_shift = true};
    if (!warp_open(&warp, flow, error) || !shape_check_rank(&flow->shape, warp.place, 2, error))
        return false;
    const Shape *given = &warp.operand.shape, shape = flow->shape;
    int frame_axis = shape_first_axis(&shape), row_axis = LAST_AXIS - (given->rank == 2);
    int64_t columns = given->rank == 2 ? given->length[LAST_AXIS] : 1;
    int most = (int)min_i64(shape.rank - 1, MAX_RESAMPLED_AXES);
    if (given->rank > 2 || given->length[row_axis] != shape.length[frame_axis] || columns > most)
        return value_refuse(warp.place, error,
                            "%s '%.200s' has shape %s, but the data's shape here is %s; give "
                            "%" PRId64 " rows, one for each index of axis 0, and a column for each "
                            "of the last axes, %d at most. A source can crop or transpose the "
                            "table first",
                            warp.place->key, warp.place->text, shape_text(given).text,
                            shape_text(&shape).text, shape.length[frame_axis], most);
    warp.count = (int)columns;
    shift_check_heading(&warp, flow);
    warp.list_axis = LAST_AXIS;
    warp.map.axis[row_axis] = frame_axis;
    warp.map.step[row_axis] = 1;
    return flow_warp(flow, &warp, &shape, error);
}

bool positions_check(const Value *step, const char *needs, Error *error) {
    if (!table_find(step, "dataset") && !table_find(step, "file") && !table_find(step, "source"))
        return value_refuse(step, error,
                            "the %s step needs %s; name that with 'dataset', 'file' or 'source'",
                            step_kind(step)->name, needs);
    return keys_check_apart(step, "source", "dataset", error) &&
           keys_check_apart(step, "source", "file", error) && resampling_check(step, error);
}

static bool warp_check(const Value *step, Error *error) {
    return positions_check(step, "a map of positions", error);
}

static const Key warp_keys[] = {POSITION_KEYS, RESAMPLING_KEYS, {0}};

const StepKind step_warp = {"warp", STEP_RESAMPLES, .keys = warp_keys, .check = warp_check,
                            .lower = warp_lower};
