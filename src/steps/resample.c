// Lowers a transform to the least work that gives its values: a move, a pick, or interpolation.
#include "src/steps/resample.h"

#include "kernels/position.h"
#include "src/steps/number.h"

const char *const mode_names[] = {
    [MODE_CONSTANT] = "constant", [MODE_GRID_CONSTANT] = "grid-constant",
    [MODE_NEAREST] = "nearest",   [MODE_REFLECT] = "reflect",
    [MODE_MIRROR] = "mirror",     NULL};

bool resampling_check(const Value *step, Error *error) {
    int order = (int)table_integer(step, "order", 1);
    if (order == 0 || order == 1 || order == 3)
        return true;
    return value_refuse(table_find(step, "order"), error,
                        "order %d is not available; use 0 (nearest), 1 (linear) or 3 (cubic)",
                        order);
}

static bool transform_shape(const Transform *transform, const Flow *flow, Shape *shape,
                            Error *error) {
    *shape = flow->shape;
    for (int row = 0; row < transform->count; row++) {
        if (!(transform->length[row] <= (double)MAX_VOXELS))
            return value_refuse(flow->step, error,
                                "this step's result is too large: an axis of %g is past the limit "
                                "of 2^50 voxels; check the numbers",
                                transform->length[row]);
        shape->length[transform->axis[row]] = (int64_t)transform->length[row];
    }
    return true;
}

bool transform_check_reach(const Transform *transform, const Flow *flow, Error *error) {
    const double limit = POSITION_LIMIT - 2 * PREFILTER_REACH;
    bool within = true;
    for (int row = 0; row < transform->count; row++) {
        within &= fabs(transform->offset[row]) <= limit &&
                  (double)flow->shape.length[transform->axis[row]] <= limit;
        for (int column = 0; column < transform->count; column++)
            within &= fabs(transform->matrix[row][column]) * transform->length[column] <= limit;
    }
    return within || value_refuse(flow->step, error,
                                  "this step reads positions more than %g voxels from the data's "
                                  "corner, which is the limit; check the numbers",
                                  POSITION_LIMIT);
}

// Makes a number whole if that moves no position noticeably, as with a cosine of 6e-17.
static void number_snap(double *number, double multiplier) {
    if (fabs(*number - round(*number)) * multiplier <= 1e-9)
        *number = round(*number) + 0.0; // Adding zero clears the sign of a zero.
}

static void transform_snap(Transform *transform) {
    for (int row = 0; row < transform->count; row++) {
        number_snap(&transform->offset[row], 1);
        for (int column = 0; column < transform->count; column++)
            number_snap(&transform->matrix[row][column], transform->length[column]);
    }
}

static bool row_is_whole(const Transform *transform, int row) {
    bool whole = transform->offset[row] == floor(transform->offset[row]);
    for (int column = 0; column < transform->count; column++)
        whole &= transform->matrix[row][column] == floor(transform->matrix[row][column]);
    return whole;
}

static bool transform_is_whole(const Transform *transform) {
    bool whole = true;
    for (int row = 0; row < transform->count; row++)
        whole &= row_is_whole(transform, row);
    return whole;
}

// Whether output axis `column` alone walks input axis `row` alone, on its samples.
static bool entry_is_move(const Transform *transform, const Shape *shape, int row, int column) {
    for (int other = 0; other < transform->count; other++)
        if ((other != column && transform->matrix[row][other] != 0) ||
            (other != row && transform->matrix[other][column] != 0))
            return false;
    double first = transform->offset[row], step = transform->matrix[row][column];
    double last = first + step * (transform->length[column] - 1);
    return step != 0 && row_is_whole(transform, row) && fmin(first, last) >= 0 &&
           fmax(first, last) < (double)shape->length[transform->axis[row]];
}

static void map_take_entry(Map *map, const Transform *transform, int row, int column) {
    int axis = transform->axis[row];
    map->axis[axis] = transform->axis[column];
    map->offset[axis] = (int64_t)transform->offset[row];
    map->step[axis] = (int64_t)transform->matrix[row][column];
}

static bool transform_as_map(const Transform *transform, const Shape *shape, Map *map) {
    int moved = 0;
    *map = map_identity();
    for (int row = 0; row < transform->count; row++) {
        for (int column = 0; column < transform->count; column++) {
            if (entry_is_move(transform, shape, row, column)) {
                map_take_entry(map, transform, row, column);
                moved++;
            }
        }
    }
    return moved == transform->count;
}

// Axes that are at most moved along themselves become a batch, so that nothing blends across them.
static bool flow_split_off_batch(Flow *flow, const Transform *transform, Resample *resample,
                                 Error *error) {
    Map map = map_identity();
    Shape shape = flow->shape;
    int kept[MAX_RESAMPLED_AXES];
    for (int row = 0; row < transform->count; row++) {
        if (!entry_is_move(transform, &flow->shape, row, row)) {
            kept[resample->axis_count++] = row;
            continue;
        }
        map_take_entry(&map, transform, row, row);
        shape.length[transform->axis[row]] = (int64_t)transform->length[row];
    }
    for (int row = 0; row < resample->axis_count; row++) {
        resample->axis[row] = transform->axis[kept[row]];
        resample->length[row] = shape.length[resample->axis[row]];
        resample->offset[row] = transform->offset[kept[row]];
        for (int column = 0; column < resample->axis_count; column++)
            resample->matrix[row][column] = transform->matrix[kept[row]][kept[column]];
    }
    return flow_move(flow, &map, &shape, error);
}

static bool flow_trace_resample(Flow *flow, const Resample *resample, const Shape *shape,
                                Error *error) {
    Map identity = map_identity();
    IndexChange change = change_from_map(&identity);
    for (int row = 0; row < resample->axis_count; row++) {
        change.offset[resample->axis[row]] = resample->offset[row];
        for (int column = 0; column < resample->axis_count; column++)
            change.matrix[resample->axis[row]][resample->axis[column]] =
                resample->matrix[row][column];
    }
    return flow_trace(flow, &change, shape, error);
}

static bool flow_prefilter(Flow *flow, Resample *resample, double fill, Error *error) {
    bool has_margin = resample->mode == MODE_NEAREST || resample->mode == MODE_GRID_CONSTANT;
    int64_t margin = has_margin ? PREFILTER_REACH : 0;
    for (int row = 0; row < resample->axis_count; row++) {
        Prefilter filter = {resample->axis[row], resample->mode, resample->length[row], margin};
        resample->offset[row] += (double)margin;
        resample->length[row] += 2 * margin;
        Shape shape = flow->shape;
        shape.length[filter.axis] = resample->length[row];
        if (!shape_check_size(&shape, flow->step, "this step's input, with its margins,", error))
            return false;
        Stage *stage = flow_open(flow, PRIMITIVE_PREFILTER, &shape, "prefilter", error);
        if (!stage)
            return false;
        stage->recipe.prefilter = filter;
        stage->recipe.fill = fill;
    }
    return true;
}

static Stage *flow_open_blending(Flow *flow, Primitive primitive, Resample *resample,
                                 const Shape *shape, const Value *cval, Error *error) {
    double fill = cval ? (double)cval->number : 0;
    // Blended into the edge, such a fill would spoil voxels that lie inside.
    if (resample->mode == MODE_GRID_CONSTANT &&
        !isfinite(number_rounded(fill, flow->lowering->working)))
        resample->mode = MODE_CONSTANT;
    if (resample->order == 3 && !flow_prefilter(flow, resample, fill, error))
        return NULL;
    Stage *stage = flow_open(flow, primitive, shape, step_kind(flow->step)->name, error);
    if (stage)
        stage->recipe.fill = fill;
    return stage;
}

Stage *flow_open_resampling(Flow *flow, Primitive primitive, Resample resample, const Shape *shape,
                            const Value *cval, Error *error) {
    Stage *stage = resample.order == 0
                       ? flow_open_picking(flow, primitive, shape, cval, error)
                       : flow_open_blending(flow, primitive, &resample, shape, cval, error);
    if (stage)
        stage->recipe.resample = resample;
    return stage;
}

bool flow_check_labels(const Flow *flow, int order, Error *error) {
    if (order == 0 || flow->label == LABEL_NONE)
        return true;
    return value_refuse(flow->step, error,
                        "the data is of %s type, and order %d would blend its labels into others; "
                        "set order = 0",
                        flow->label == LABEL_BOOL ? "bool" : "enum", order);
}

bool flow_resample(Flow *flow, Transform *transform, Mode default_mode, Error *error) {
    Resample resample = {.order = (int)table_integer(flow->step, "order", 1),
                         .mode = (Mode)table_integer(flow->step, "mode", default_mode)};
    bool has_outside = resample.mode == MODE_CONSTANT || resample.mode == MODE_GRID_CONSTANT;
    const Value *cval = has_outside ? table_find(flow->step, "cval") : NULL;
    if (!has_outside && table_number(flow->step, "cval", 0) != 0)
        warnings_add(flow->lowering->warnings,
                     "cval has no effect in mode \"%s\"; set mode = \"grid-constant\" to use it",
                     mode_names[resample.mode]);
    Shape shape;
    if (!transform_shape(transform, flow, &shape, error) ||
        !shape_check_size(&shape, flow->step, "this step's result", error) ||
        !transform_check_reach(transform, flow, error) ||
        (resample.order == 0 && !flow_check_fill(flow, cval, error)))
        return false;
    transform_snap(transform);
    Map map;
    if (transform_as_map(transform, &flow->shape, &map)) {
        flow_name_move(flow);
        return flow_move(flow, &map, &shape, error);
    }
    if (!flow_check_labels(flow, resample.order, error) ||
        !flow_split_off_batch(flow, transform, &resample, error) ||
        !flow_trace_resample(flow, &resample, &shape, error) || !flow_mark_missing(flow, error))
        return false;
    if (transform_is_whole(transform))
        resample.order = 0;
    return flow_open_resampling(flow, PRIMITIVE_RESAMPLE, resample, &shape, cval, error) != NULL;
}
