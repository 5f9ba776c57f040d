// element_size_um, as Fiji and ilastik use it: the size of a voxel along each of the last axes.
#include "io/formats/hdf5/metadata/conventions.h"

#include <math.h>

// One step along an output axis, in micrometres along each input axis.
typedef struct {
    double along[AXES];
} PhysicalStep;

static double step_dot(const PhysicalStep *a, const PhysicalStep *b) {
    double sum = 0;
    for (int axis = 0; axis < AXES; axis++)
        sum += a->along[axis] * b->along[axis];
    return sum;
}

// The input voxels between an axis's samples, or NaN where `take` has left them uneven.
static double positions_step(const double *positions, int64_t count) {
    double step = count > 1 ? positions[1] - positions[0] : 1;
    for (int64_t i = 2; i < count; i++)
        if (fabs(positions[i] - positions[i - 1] - step) > 1e-9)
            return NAN;
    return step;
}

// `sizes` is NaN for the input axes that have no size. A step that moves along one of them is NaN
// too.
static PhysicalStep axis_step(const Carryover *carry, const double sizes[AXES], int axis) {
    const Lineage *lineage = carry->spec->lineage;
    const AxisOrigin *origin = &lineage->origin[axis];
    PhysicalStep step = {{0}};
    for (int input = 0; input < AXES; input++) {
        double voxels = lineage->jacobian[input][axis];
        if (origin->positions && origin->input_axis == input)
            voxels = positions_step(origin->positions, carry->shape.length[axis]);
        if (!(fabs(voxels) < 1e-12))
            step.along[input] = voxels * sizes[input];
    }
    return step;
}

static bool axis_has_size(const Carryover *carry, const double sizes[AXES], int axis) {
    for (int input = 0; input < AXES; input++)
        if (!isnan(sizes[input]) && (carry->spec->lineage->jacobian[input][axis] != 0 ||
                                     carry->spec->lineage->origin[axis].input_axis == input))
            return true;
    return false;
}

// Fills in the voxel's size along the output's last axes, and returns how many it has. That is 0 if
// voxels have become oblique or uneven, or if an axis with no size lies among the last.
static int sizes_follow(const Carryover *carry, const double old[AXES], double sizes[AXES]) {
    PhysicalStep steps[AXES];
    int first = AXES - carry->shape.rank;
    while (first < AXES && !axis_has_size(carry, old, first))
        first++;
    for (int axis = first; axis < AXES; axis++) {
        steps[axis] = axis_step(carry, old, axis);
        sizes[axis] = sqrt(step_dot(&steps[axis], &steps[axis]));
        if (!(sizes[axis] > 0))
            return 0;
        for (int other = first; other < axis; other++)
            if (fabs(step_dot(&steps[axis], &steps[other])) > 1e-4 * sizes[axis] * sizes[other])
                return 0;
    }
    return AXES - first;
}

static bool attribute_is_float(const Attribute *attribute) {
    Hdf5Value value = {0};
    bool is_float = hdf5_value_read_attribute(attribute->pair->source, attribute->name, &value,
                                              &attribute->carry->error) &&
                    H5Tget_class(value.type) == H5T_FLOAT;
    hdf5_value_free(&value);
    return is_float;
}

void spacing_carry(const Attribute *attribute) {
    const Carryover *carry = attribute->carry;
    if (carry_keeps_places(carry)) {
        attribute_keep(attribute);
        return;
    }
    double listed[AXES], old[AXES], sizes[AXES];
    int count = attribute_numbers(attribute->pair->source, attribute->name, listed, AXES);
    for (int axis = 0; axis < AXES; axis++)
        old[axis] = axis < AXES - count ? NAN : listed[axis - (AXES - count)];
    int kept = sizes_follow(carry, old, sizes);
    if (kept == 0) {
        attribute_drop(attribute,
                       "after the steps, the last axes are not an even grid of right angles");
        return;
    }
    // A 2D image often lists a thickness too, which belongs to no axis and is kept.
    for (; kept < count && kept >= carry->spec->input->shape.rank; kept++)
        sizes[LAST_AXIS - kept] = old[LAST_AXIS - kept];
    if (attribute_is_float(attribute))
        attribute_put_numbers(attribute, sizes + AXES - kept, kept);
    else
        attribute_put_as(attribute, H5T_NATIVE_DOUBLE, sizes + AXES - kept, kept);
}
