#include "src/steps/tracing.h"

#include <math.h>

static const AxisOrigin no_origin = {.input_axis = -1, .step = 1};

IndexChange change_from_map(const Map *map) {
    IndexChange change = {0};
    for (int axis = 0; axis < AXES; axis++) {
        change.matrix[axis][map->axis[axis]] = (double)map->step[axis];
        change.offset[axis] = (double)map->offset[axis];
    }
    return change;
}

Lineage lineage_start(const Shape *shape) {
    Lineage lineage = {.values_copied = true};
    for (int axis = 0; axis < AXES; axis++) {
        lineage.origin[axis] = no_origin;
        if (axis >= AXES - shape->rank)
            lineage.origin[axis].input_axis = axis;
        lineage.jacobian[axis][axis] = 1;
    }
    return lineage;
}

// The one earlier axis that `later` runs along and has to itself, or -1.
static int change_sole_axis(const IndexChange *change, int later) {
    int found = -1;
    for (int earlier = 0; earlier < AXES; earlier++) {
        if (change->matrix[earlier][later] == 0)
            continue;
        if (found >= 0)
            return -1;
        found = earlier;
    }
    for (int other = 0; found >= 0 && other < AXES; other++)
        if (other != later && change->matrix[found][other] != 0)
            return -1;
    return found;
}

// Between and beyond listed positions there is nothing to say where a sample lies.
static bool run_is_listed(double first, double step, int64_t count, int64_t listed) {
    double last = first + step * (double)(count - 1);
    return first == floor(first) && step == floor(step) && fmin(first, last) >= 0 &&
           fmax(first, last) < (double)listed;
}

// Narrows an axis of `length` samples to `count` evenly spaced ones.
static bool origin_follow(AxisOrigin *origin, int64_t length, double first, double step,
                          int64_t count, Lowering *lowering, const Value *place, Error *error) {
    if (!origin->positions) {
        origin->first += origin->step * first;
        origin->step *= step;
    } else if (!run_is_listed(first, step, count, length)) {
        *origin = no_origin;
    } else if (step == 1) {
        origin->positions += (int64_t)first;
    } else {
        double *positions = lowering_reserve(lowering, place, count, sizeof *positions, error);
        if (!positions)
            return false;
        for (int64_t i = 0; i < count; i++)
            positions[i] = origin->positions[(int64_t)(first + step * (double)i)];
        origin->positions = positions;
    }
    return true;
}

bool lineage_change(Lineage *lineage, const IndexChange *change, const Shape *before,
                    const Shape *after, Lowering *lowering, const Value *step, Error *error) {
    const Lineage old = *lineage;
    for (int later = 0; later < AXES; later++) {
        for (int input = 0; input < AXES; input++) {
            double sum = 0;
            for (int earlier = 0; earlier < AXES; earlier++)
                sum += old.jacobian[input][earlier] * change->matrix[earlier][later];
            lineage->jacobian[input][later] = sum;
        }
        lineage->is_uneven[later] = false;
        for (int earlier = 0; earlier < AXES; earlier++)
            lineage->is_uneven[later] |=
                old.is_uneven[earlier] && change->matrix[earlier][later] != 0;
        int earlier = change_sole_axis(change, later);
        AxisOrigin *origin = &lineage->origin[later];
        *origin = earlier < 0 ? no_origin : old.origin[earlier];
        if (origin->input_axis >= 0 &&
            !origin_follow(origin, before->length[earlier], change->offset[earlier],
                           change->matrix[earlier][later], after->length[later], lowering, step,
                           error))
            return false;
    }
    return true;
}

bool lineage_take(Lineage *lineage, int axis, const int64_t *indices, int64_t count,
                  Lowering *lowering, const Value *step, Error *error) {
    lineage->is_uneven[axis] = true;
    AxisOrigin *origin = &lineage->origin[axis];
    if (origin->input_axis < 0)
        return true;
    double *positions = lowering_reserve(lowering, step, count, sizeof *positions, error);
    if (!positions)
        return false;
    for (int64_t i = 0; i < count; i++)
        positions[i] = origin->positions ? origin->positions[indices[i]]
                                         : origin->first + origin->step * (double)indices[i];
    origin->positions = positions;
    return true;
}

void lineage_warp(Lineage *lineage, int axis, bool keeps_spacing) {
    lineage->origin[axis] = no_origin;
    lineage->is_uneven[axis] |= !keeps_spacing;
}
