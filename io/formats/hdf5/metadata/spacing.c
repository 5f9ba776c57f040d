// The attributes that hold the model of axes: element_size_um, as Fiji and ilastik use it, and
// dimension labels. Where the writer records the whole model, that replaces them. Otherwise they
// follow the steps in the style that they had.
#include "io/formats/hdf5/axis_attributes.h"
#include "io/formats/hdf5/metadata/conventions.h"

// The axes as this attribute alone describes them. The groups above a dataset may each have one.
static Axes axes_of_list(const Axes *known, const double *listed, int count) {
    Axes axes = {0};
    for (int axis = 0; axis < AXES; axis++)
        if (!axis_may_be_space(&known->axis[axis]))
            axes.axis[axis].kind = known->axis[axis].kind;
    element_sizes_apply(listed, count, &axes);
    return axes;
}

static int sizes_follow(const Attribute *attribute, double sizes[AXES]) {
    const Carryover *carry = attribute->carry;
    const DatasetInfo *input = carry->spec->input;
    double listed[AXES];
    int count = attribute_numbers(attribute->pair->source, attribute->name, listed, AXES);
    Axes old = axes_of_list(&input->axes, listed, count);
    Axes moved = lineage_move_axes(carry->spec->lineage, &old, &carry->shape);
    // A 2D image often lists a thickness too, which belongs to no axis and is kept.
    int rank = carry->shape.rank;
    if (rank == input->shape.rank)
        for (; rank < AXES && old.axis[LAST_AXIS - rank].size > 0; rank++)
            moved.axis[LAST_AXIS - rank] = old.axis[LAST_AXIS - rank];
    return element_sizes_list(&moved, rank, sizes);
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
    if (carry->recorded_axes && H5Aexists(attribute->target, attribute->name) > 0)
        return;
    if (!carry->recorded_axes && carry_keeps_places(carry)) {
        attribute_keep(attribute);
        return;
    }
    double sizes[AXES];
    int count = carry->recorded_axes
                    ? element_sizes_list(carry->recorded_axes, carry->shape.rank, sizes)
                    : sizes_follow(attribute, sizes);
    if (count == 0)
        attribute_drop(attribute,
                       "after the steps, the last axes are not an even grid of right angles");
    else if (attribute_is_float(attribute))
        attribute_put_numbers(attribute, sizes, count);
    else
        attribute_put_as(attribute, H5T_NATIVE_DOUBLE, sizes, count);
}

void spacing_carry_labels(const Attribute *attribute) {
    if (!attribute->carry->recorded_axes || H5Aexists(attribute->target, attribute->name) <= 0)
        scales_carry_labels(attribute);
}
