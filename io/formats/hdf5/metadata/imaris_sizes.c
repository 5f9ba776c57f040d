#include "io/formats/hdf5/metadata/imaris_sizes.h"

#include "core/path.h"
#include "io/formats/hdf5/imaris.h"

#include <fnmatch.h>
#include <string.h>

static void number_put(const Attribute *attribute, double number) {
    Path text = path_printf("%.15g", number);
    attribute_put(attribute, H5T_C_S1, text.text, strlen(text.text));
}

static bool holds_result_alone(const Attribute *attribute) {
    const Carryover *carry = attribute->carry;
    return attribute->pair->is_parent && attribute->pair->output_child &&
           !pair_find_copy(carry, &carry->result->identity);
}

void imaris_carry_length(const Attribute *attribute) {
    const Carryover *carry = attribute->carry;
    if (!holds_result_alone(attribute))
        attribute_keep(attribute);
    else if (carry->shape.rank > 3)
        attribute_drop(attribute, "the result has more than three axes");
    else
        number_put(attribute, (double)carry->shape.length[imaris_axis(attribute->name)]);
}

static Axis result_axis(const Carryover *carry, int axis) {
    const MetadataSpec *spec = carry->spec;
    const Axes moved = lineage_move_axes(spec->lineage, &spec->input->axes, &carry->shape);
    const Axes *axes = carry->recorded_axes ? carry->recorded_axes : &moved;
    return axis_in_unit(&axes->axis[axis], spec->input->axes.axis[LAST_AXIS].unit);
}

bool imaris_settles(const Attribute *attribute) {
    const Carryover *carry = attribute->carry;
    const char *name = attribute->name;
    return fnmatch("@([XYZ]|ExtM@(in|ax)[012])", name, FNM_EXTMATCH) == 0 &&
           strcmp(attribute->pair->path, IMARIS_IMAGE_GROUP) == 0 && carry->shape.rank == 3 &&
           fnmatch("/DataSet/ResolutionLevel 0/*/Data", carry->result->path, 0) == 0 &&
           (name[1] == '\0' || result_axis(carry, imaris_axis(name)).size > 0);
}

// An axis whose origin is lost, as by a flip, starts where the input's axis did.
static double extent_start(const Attribute *attribute, int axis, const Axis *result) {
    if (result->has_origin)
        return result->origin - result->size / 2;
    int from = attribute->carry->spec->lineage->origin[axis].input_axis;
    const Axis *old = &attribute->carry->spec->input->axes.axis[from < 0 ? axis : from];
    return old->origin - old->size / 2;
}

void imaris_carry_image(const Attribute *attribute) {
    if (carry_keeps_places(attribute->carry)) {
        attribute_keep(attribute);
        return;
    }
    int axis = imaris_axis(attribute->name);
    double length = (double)attribute->carry->shape.length[axis];
    Axis result = result_axis(attribute->carry, axis);
    double extent = strstr(attribute->name, "Max") ? length * result.size : 0;
    number_put(attribute,
               attribute->name[1] ? extent_start(attribute, axis, &result) + extent : length);
}
