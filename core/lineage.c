#include "core/lineage.h"

#include <math.h>
#include <string.h>

// Sines and cosines leave crumbs of this size where a step does not move along an axis at all.
static const double NO_MOVE = 1e-12;
// Two axes are at right angles if their cosine is below this, which allows for a matrix that was
// typed with a few digits.
static const double RIGHT_ANGLE = 1e-4;

// One step along an output axis, as a distance along each input axis.
typedef struct {
    double along[AXES];
    Unit unit;
} Displacement;

static bool runs_along(const Lineage *lineage, int input, int axis) {
    return fabs(lineage->jacobian[input][axis]) > NO_MOVE;
}

// The input voxels between an axis's samples, or NaN where `take` has left them uneven.
static double positions_step(const double *positions, int64_t count) {
    double step = count > 1 ? positions[1] - positions[0] : 1;
    for (int64_t i = 2; i < count; i++)
        if (fabs(positions[i] - positions[i - 1] - step) > 1e-9)
            return NAN;
    return step;
}

// A distance is NaN along an input axis that has no size, or whose unit does not suit the others.
static Displacement displacement_of(const Lineage *lineage, const Axes *input, const Shape *shape,
                                    int axis) {
    const double *positions = lineage->origin[axis].positions;
    Displacement step = {0};
    bool has_unit = false;
    for (int i = LAST_AXIS; i >= 0; i--) {
        const Axis *old = &input->axis[i];
        if (!runs_along(lineage, i, axis))
            continue;
        if (!has_unit)
            step.unit = old->unit;
        has_unit = true;
        double voxels = positions                  ? positions_step(positions, shape->length[axis])
                        : lineage->is_uneven[axis] ? NAN
                                                   : lineage->jacobian[i][axis];
        step.along[i] =
            old->size > 0 ? unit_convert(voxels * old->size, old->unit, step.unit) : NAN;
    }
    return step;
}

static double displacement_dot(const Displacement *a, const Displacement *b) {
    double sum = 0;
    for (int axis = 0; axis < AXES; axis++)
        if (a->along[axis] != 0 && b->along[axis] != 0)
            sum += a->along[axis] * b->along[axis];
    return sum;
}

// The length of a step along `axis`. It is NaN unless that is at right angles to all the others,
// since no format here can describe an oblique grid.
static double size_of(const Displacement steps[AXES], int first, int axis) {
    double size = sqrt(displacement_dot(&steps[axis], &steps[axis]));
    for (int other = first; other < AXES; other++) {
        double overlap = displacement_dot(&steps[axis], &steps[other]);
        double other_size = sqrt(displacement_dot(&steps[other], &steps[other]));
        if (other != axis && overlap != 0 && !(fabs(overlap) <= RIGHT_ANGLE * size * other_size))
            return NAN;
    }
    return size;
}

// Sizes are positive, so an axis that runs backwards, or across others, has no origin. An input
// without one is measured from its first voxel, which is where viewers put it.
static void origin_follow(const AxisOrigin *from, const Axes *input, const Displacement *step,
                          Axis *axis) {
    if (from->input_axis < 0 || axis->size == 0 || step->along[from->input_axis] < 0)
        return;
    const Axis *old = &input->axis[from->input_axis];
    double first = from->positions ? from->positions[0] : from->first;
    if (old->has_origin || first != 0)
        axis_set_origin(axis, old->origin + first * old->size);
}

// The kind that all the input axes along which `axis` runs have in common, if they have one.
static AxisKind kind_of(const Lineage *lineage, const Axes *input, int axis) {
    AxisKind kind = AXIS_UNKNOWN;
    for (int i = 0; i < AXES; i++) {
        AxisKind old = input->axis[i].kind;
        if (!runs_along(lineage, i, axis) || old == AXIS_UNKNOWN)
            continue;
        if (kind != AXIS_UNKNOWN && kind != old)
            return AXIS_UNKNOWN;
        kind = old;
    }
    return kind;
}

// How nearly an output axis runs along an input axis, from 0 to 1.
static double alignment(const Lineage *lineage, int input, int axis) {
    double length = 0;
    for (int i = 0; i < AXES; i++)
        length = hypot(length, lineage->jacobian[i][axis]);
    return runs_along(lineage, input, axis) ? fabs(lineage->jacobian[input][axis]) / length : 0;
}

// Each name goes to the output axis that runs most nearly along its own, the best match first. So
// names survive a rotation or a shear, and none is given twice.
static void names_follow(const Lineage *lineage, const Axes *input, int first, Axes *axes) {
    bool is_given[AXES] = {false}, is_settled[AXES] = {false};
    for (int round = first; round < AXES; round++) {
        int from = -1, to = -1;
        double best = 0;
        for (int axis = first; axis < AXES; axis++)
            for (int i = 0; i < AXES; i++)
                if (!is_given[i] && !is_settled[axis] &&
                    alignment(lineage, i, axis) > best + NO_MOVE) {
                    best = alignment(lineage, i, axis);
                    from = i;
                    to = axis;
                }
        if (from < 0)
            return;
        is_given[from] = is_settled[to] = true;
        if (axes->axis[to].kind == input->axis[from].kind)
            memcpy(axes->axis[to].name, input->axis[from].name, AXIS_NAME_BYTES);
    }
}

Axes lineage_move_axes(const Lineage *lineage, const Axes *input, const Shape *shape) {
    int first = AXES - shape->rank;
    Displacement steps[AXES];
    for (int axis = first; axis < AXES; axis++)
        steps[axis] = displacement_of(lineage, input, shape, axis);
    Axes axes = {0};
    for (int axis = first; axis < AXES; axis++) {
        double size = size_of(steps, first, axis);
        if (size > 0)
            axis_set_size(&axes.axis[axis], size, steps[axis].unit);
        axes.axis[axis].kind = kind_of(lineage, input, axis);
        origin_follow(&lineage->origin[axis], input, &steps[axis], &axes.axis[axis]);
    }
    names_follow(lineage, input, first, &axes);
    return axes;
}
