#include "io/formats/hdf5/metadata/signs.h"

#include "core/mosaic.h"
#include "io/formats/hdf5/metadata/follow.h"

#include <fnmatch.h>
#include <math.h>

// A smaller number equals an axis's length by chance too often.
enum { LEAST_TELLING_LENGTH = 5 };

// The first row that matches says which changes make such a thing untrue.
static const struct {
    const char *pattern;
    int changes;
} NAME_SIGNS[] = {
    {"@(_*|DIMENSION_*|volproc_*|*_indices|scal*_factor|add_offset|valid_*|actual_range)", 0},
    {"*@(time|date|chunk|block|wave|focal|energy|bit|byte|name|unit|original|version)*", 0},
    {"*@(errors|uncertaint|variance|histogram|thumbnail)*", CHANGES_VALUES | CHANGES_PLACES},
    {"*@(origin|offset|start|first|last_|range|index|indices|cent[er][er]|corner)*",
     CHANGES_PLACES},
    {"*@(transform|affine|direction|orientation|calibrat|bounds|bbox|region)*", CHANGES_PLACES},
    {"@(roi*|*_roi*|extm*)", CHANGES_PLACES},
    {"*@(pixel|voxel|spacing|resolution|scale|step|delta|binning|sampling)*",
     CHANGES_SPACING | CHANGES_ORDER},
    {"*@(size|shape|length|extent|width|height|geospatial_|dims|dimensions)*",
     CHANGES_EXTENT | CHANGES_ORDER},
    {"*@(axis|axes|dimorder|dimension_order)*", CHANGES_ORDER},
    {"@(?(*[-_ ])@(min|max|minimum|maximum|mean|std)|*statistic*)",
     CHANGES_VALUES | CHANGES_EXTENT},
};

static int first_stored_axis(const Carryover *carry) {
    return AXES - carry->input_rank;
}

// Whether an input axis has lost or gained entries, or has them at other indices.
static bool axis_is_changed(const Carryover *carry, int input_axis) {
    const DatasetInfo *input = carry->spec->input;
    int axis = carry_output_axis(carry, input_axis);
    if (axis < 0 || dataset_is_placed(input, input_axis) ||
        (input->join == JOIN_CONCATENATE && input_axis == first_stored_axis(carry)))
        return true;
    const AxisOrigin *origin = &carry->spec->lineage->origin[axis];
    int64_t length = input->shape.length[input_axis];
    return origin->positions || origin->first != 0 || carry->shape.length[axis] != length ||
           (origin->step != 1 && length > 1);
}

int changes_of_steps(const Carryover *carry) {
    const Lineage *lineage = carry->spec->lineage;
    int changes = lineage->values_changed ? CHANGES_VALUES : 0;
    changes |= carry_keeps_places(carry) ? 0 : CHANGES_PLACES;
    changes |= carry_keeps_extent(carry) ? 0 : CHANGES_EXTENT;
    changes |= carry->shape.rank == carry->input_rank ? 0 : CHANGES_ORDER;
    for (int from = first_stored_axis(carry); from < AXES; from++) {
        int axis = carry_output_axis(carry, from);
        if (axis != from)
            changes |= CHANGES_ORDER;
        else if (lineage->origin[axis].positions || fabs(lineage->origin[axis].step) != 1)
            changes |= CHANGES_SPACING;
    }
    return changes;
}

bool name_shows_stale(const char *name, int changes) {
    for (int i = 0; i < COUNT_OF(NAME_SIGNS); i++)
        if (fnmatch(NAME_SIGNS[i].pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return (NAME_SIGNS[i].changes & changes) != 0;
    return false;
}

// A list may hold the edges between voxels. An array of several axes also depends on their order.
static bool length_is_of_changed_axis(const Carryover *carry, int64_t length, int rank) {
    const DatasetInfo *input = carry->spec->input;
    for (int axis = first_stored_axis(carry); length > 1 && axis < AXES; axis++) {
        bool spans = follower_spans(input, axis, length) ||
                     (rank == 1 && length > 2 && follower_spans(input, axis, length - 1));
        if (spans &&
            (axis_is_changed(carry, axis) || (rank > 1 && carry_output_axis(carry, axis) != axis)))
            return true;
    }
    return false;
}

static bool has_type_of_input(const Carryover *carry, hid_t dataset) {
    DType type;
    LabelKind label;
    hid_t stored = H5Dget_type(dataset);
    bool is_same = stored >= 0 && hdf5_classify_type(stored, &type, &label) &&
                   type == carry->spec->input->stored_type;
    hdf5_release(stored);
    return is_same;
}

bool dataset_shows_stale(const Carryover *carry, hid_t dataset) {
    hsize_t lengths[H5S_MAX_RANK];
    int rank = dataset_lengths(dataset, lengths);
    for (int i = 0; i < rank; i++)
        if (length_is_of_changed_axis(carry, (int64_t)lengths[i], rank))
            return true;
    bool differs = carry->spec->lineage->values_changed;
    for (int axis = first_stored_axis(carry); axis < AXES; axis++)
        differs |= axis_is_changed(carry, axis) || carry_output_axis(carry, axis) != axis;
    return differs && rank > 1 && rank == carry->input_rank && has_type_of_input(carry, dataset);
}

static bool number_is_old_length(const Carryover *carry, double number) {
    for (int axis = first_stored_axis(carry); axis < AXES; axis++) {
        int64_t old = carry->spec->input->shape.length[axis];
        if (old >= LEAST_TELLING_LENGTH && number == (double)old &&
            carry->shape.length[axis] != old)
            return true;
    }
    return false;
}

bool attribute_shows_stale(const Carryover *carry, hid_t object, const char *name) {
    double numbers[AXES];
    int count = attribute_numbers(object, name, numbers, AXES);
    if (count == 1)
        return number_is_old_length(carry, numbers[0]);
    if (count > 1 && count == carry->input_rank)
        return (changes_of_steps(carry) & (CHANGES_SPACING | CHANGES_EXTENT | CHANGES_ORDER)) != 0;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t space = attribute < 0 ? attribute : H5Aget_space(attribute);
    hid_t type = attribute < 0 ? attribute : H5Aget_type(attribute);
    // Some programs store a text as a list of its characters.
    bool is_list = space >= 0 && type >= 0 && H5Sget_simple_extent_ndims(space) == 1 &&
                   (count > 0 || H5Tget_size(type) > 1);
    int64_t length = is_list ? H5Sget_simple_extent_npoints(space) : 0;
    hdf5_release(type);
    hdf5_release(space);
    hdf5_release(attribute);
    return length_is_of_changed_axis(carry, length, 0);
}
