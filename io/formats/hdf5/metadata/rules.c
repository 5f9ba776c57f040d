// What becomes of each attribute, by its name. One that no rule names is kept.
#include "io/formats/hdf5/metadata/conventions.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { ANY_ROLE = ROLE_RESULT | ROLE_GROUP | ROLE_FOLLOWER | ROLE_COPY };

// For what is written elsewhere, or anew.
static void pass_over(const Attribute *attribute) {
    (void)attribute;
}

static void keep_if(const Attribute *attribute, bool is_true, const char *reason) {
    if (is_true)
        attribute_keep(attribute);
    else
        attribute_drop(attribute, reason);
}

static bool values_are_copied(const Attribute *attribute) {
    return attribute->carry->spec->lineage->values_copied;
}

static void carry_unit(const Attribute *attribute) {
    keep_if(attribute, !attribute->carry->spec->lineage->values_rescaled,
            "the steps change what the values measure");
}

static void carry_code(const Attribute *attribute) {
    keep_if(attribute, values_are_copied(attribute), "the values are computed or converted");
}

static void carry_range(const Attribute *attribute) {
    keep_if(attribute,
            attribute->twin->role == ROLE_RESULT
                ? values_are_copied(attribute) && carry_keeps_extent(attribute->carry)
                : !attribute->twin->is_changed,
            "the steps change which values there are");
}

static void carry_fill_value(const Attribute *attribute) {
    const Carry *carry = attribute->carry;
    if (carry->spec->missing && !values_are_copied(attribute))
        attribute_put_as(attribute, hdf5_type_of(carry->type), carry->spec->missing, 1);
    else
        keep_if(attribute, values_are_copied(attribute),
                "the values are computed or converted; to carry missing values through, set "
                "input.missing and output.missing");
}

static void carry_unsigned(const Attribute *attribute) {
    DType stored = attribute->carry->spec->input->type;
    const char *text = attribute_get_text(attribute);
    if (!values_are_copied(attribute) && dtype_is_signed(stored) && !dtype_is_float(stored) &&
        text && strcasecmp(text, "true") == 0)
        warnings_add(attribute->carry->warnings,
                     "%s has _Unsigned = true, but is computed as the %s that it is stored as, so "
                     "the upper half of its range counts as negative; store it unsigned first",
                     attribute->carry->input_path, dtype_name(stored));
    keep_if(attribute, values_are_copied(attribute) || !dtype_is_signed(attribute->carry->type),
            "the output's type is signed");
}

static void carry_placement(const Attribute *attribute) {
    keep_if(attribute, carry_keeps_places(attribute->carry), "the steps move the voxels");
}

static void keep_with_doubt(const Attribute *attribute, const char *change) {
    attribute_keep(attribute);
    warnings_add(attribute->carry->warnings,
                 "attribute '%s' of %s is kept as it was, though the steps %s", attribute->name,
                 attribute->twin->path, change);
}

// No convention fixes the meaning of these, so they can neither follow nor be known to be wrong.
static void carry_doubtful(const Attribute *attribute) {
    if (carry_keeps_places(attribute->carry))
        attribute_keep(attribute);
    else
        keep_with_doubt(attribute, "move the voxels");
}

// Some programs add it to positions, and others to values.
static void carry_offset(const Attribute *attribute) {
    if (attribute->carry->spec->lineage->values_rescaled)
        keep_with_doubt(attribute, "change what the values measure");
    else
        carry_doubtful(attribute);
}

static void carry_geospatial(const Attribute *attribute) {
    attribute_keep(attribute);
    if (!carry_keeps_extent(attribute->carry))
        warnings_add(attribute->carry->warnings,
                     "the geospatial_* attributes of %s are kept, and describe the input's grid",
                     attribute->twin->path);
}

static bool object_is_one_value(hid_t object) {
    hid_t space = H5Iget_type(object) == H5I_DATASET ? H5Dget_space(object) : H5I_INVALID_HID;
    bool is_one = space >= 0 && H5Sget_simple_extent_npoints(space) == 1;
    hdf5_release(space);
    return is_one;
}

// Whether the output has a dataset beside the result that describes it as `name` did the input.
static bool companion_bring(Carry *carry, const char *name) {
    const char *path = path_join(carry, path_parent(carry, carry->result->path), name);
    const Twin *placed = twin_at(carry, path);
    if (placed)
        return placed->role == ROLE_FOLLOWER;
    hid_t source =
        H5Oopen(carry->input_file, path_join(carry, path_parent(carry, carry->input_path), name),
                H5P_DEFAULT);
    bool is_one_value = source >= 0 && object_is_one_value(source);
    if (is_one_value && !path_exists(carry->output_file, path))
        copy_place(carry, source, path);
    hdf5_release(source);
    return path_exists(carry->output_file, path) && (is_one_value || carry_keeps_places(carry));
}

// The CF conventions list companions by name. Those of a single value come along.
static void carry_companions(const Attribute *attribute) {
    Carry *carry = attribute->carry;
    const char *text = attribute_get_text(attribute);
    Texts names = text_split(carry, text ? text : "", " ");
    int kept = 0, lost = 0;
    for (int i = 0; i < names.count; i++) {
        const char *name = names.item[i];
        if (!name[0])
            continue;
        if (companion_bring(carry, name) ||
            !path_exists(carry->input_file,
                         path_join(carry, path_parent(carry, carry->input_path), name))) {
            names.item[kept++] = name;
            continue;
        }
        lost++;
        warnings_add(carry->warnings,
                     "the name '%s' is dropped from attribute '%s' of %s: that dataset has not "
                     "followed the steps",
                     name, attribute->name, attribute->twin->path);
    }
    if (lost == 0)
        attribute_keep(attribute);
    else if (kept > 0)
        attribute_put_texts(attribute, &(const char *){texts_join(carry, names.item, kept, ' ')},
                            1);
}

// For an attribute that names other datasets of the same shape as its own, or as the result.
static void carry_siblings(const Attribute *attribute) {
    Carry *carry = attribute->carry;
    const Twin *twin = attribute->twin;
    bool is_group = twin->role == ROLE_GROUP;
    const char *group = is_group ? twin->path : path_parent(carry, twin->path);
    Texts names = attribute_get_texts(attribute);
    bool holds = is_group ? !twin->is_parent || carry_keeps_places(carry) : !twin->is_changed;
    for (int i = 0; i < names.count; i++)
        holds &= path_exists(carry->output_file, path_join(carry, group, names.item[i]));
    keep_if(attribute, holds || names.count == 0, "what it names has not followed the steps");
}

// The first rule that fits applies.
static const struct {
    const char *pattern;
    int roles;
    void (*carry)(const Attribute *attribute);
} RULES[] = {
    {"volproc_job", ROLE_RESULT, pass_over},
    {"volproc_version", ROLE_RESULT, pass_over},
    // HDF5's dimension scales, and netCDF on top of them.
    {"REFERENCE_LIST", ANY_ROLE, pass_over},
    {"DIMENSION_LIST", ROLE_RESULT, pass_over},
    {"DIMENSION_LIST", ROLE_FOLLOWER | ROLE_COPY, scales_carry_list},
    {"DIMENSION_LABELS", ROLE_RESULT, scales_carry_labels},
    {"_Netcdf4Coordinates", ANY_ROLE, scales_carry_netcdf_ids},
    // NeXus and Data Exchange.
    {"axes", ROLE_RESULT, pass_over},
    {"axes", ROLE_GROUP | ROLE_COPY, nexus_carry_plot},
    {"signal", ROLE_GROUP | ROLE_COPY, nexus_carry_plot},
    {"?*_indices", ROLE_GROUP | ROLE_COPY, nexus_carry_plot},
    {"auxiliary_signals", ROLE_GROUP, carry_siblings},
    {"default", ROLE_GROUP | ROLE_COPY, nexus_carry_default},
    {"target", ANY_ROLE, nexus_carry_target},
    {"axis", ROLE_FOLLOWER, nexus_carry_axis_number},
    // What the values mean.
    {"units", ROLE_RESULT, carry_unit},
    {"unit", ROLE_RESULT, carry_unit},
    {"scale_factor", ROLE_RESULT, carry_unit},
    {"add_offset", ROLE_RESULT, carry_unit},
    {"scaling_factor", ROLE_RESULT, carry_unit},
    {"valid_range", ROLE_RESULT, carry_unit},
    {"valid_min", ROLE_RESULT, carry_unit},
    {"valid_max", ROLE_RESULT, carry_unit},
    {"actual_range", ROLE_RESULT | ROLE_FOLLOWER, carry_range},
    {"IMAGE_MINMAXRANGE", ROLE_RESULT, carry_range},
    {"_FillValue", ROLE_RESULT, carry_fill_value},
    {"missing_value", ROLE_RESULT, carry_fill_value},
    {"_Unsigned", ROLE_RESULT, carry_unsigned},
    {"flag_values", ROLE_RESULT, carry_code},
    {"flag_masks", ROLE_RESULT, carry_code},
    {"flag_meanings", ROLE_RESULT, carry_code},
    {"MATLAB_class", ROLE_RESULT, matlab_carry_class},
    {"MATLAB_fields", ROLE_GROUP, matlab_carry_fields},
    {"MATLAB_int_decode", ROLE_RESULT, carry_code},
    // Where the voxels are.
    {"element_size_um", ROLE_RESULT | ROLE_GROUP, spacing_carry},
    {"coordinates", ROLE_RESULT, carry_companions},
    {"grid_mapping", ROLE_RESULT, carry_companions},
    {"ancillary_variables", ROLE_RESULT, carry_companions},
    {"bounds", ROLE_FOLLOWER, carry_siblings},
    {"GeoTransform", ANY_ROLE, carry_placement},
    {"geospatial_*", ROLE_GROUP, carry_geospatial},
    {"axistags", ROLE_RESULT, carry_doubtful},
    {"offset", ROLE_RESULT, carry_offset},
    {"origin", ROLE_RESULT | ROLE_GROUP, carry_doubtful},
    {"resolution", ROLE_RESULT | ROLE_GROUP, carry_doubtful},
    {"spacing", ROLE_RESULT | ROLE_GROUP, carry_doubtful},
    {"[pv][io]xel_size*", ROLE_RESULT | ROLE_GROUP, carry_doubtful},
    {"ImageSize[XYZ]", ROLE_GROUP, carry_doubtful},
};

static void rule_apply(const Attribute *attribute) {
    for (int i = 0; i < COUNT_OF(RULES); i++)
        if ((RULES[i].roles & (int)attribute->twin->role) &&
            fnmatch(RULES[i].pattern, attribute->name, 0) == 0) {
            RULES[i].carry(attribute);
            return;
        }
    attribute_keep(attribute);
}

void rules_apply(const Attribute *owner) {
    attributes_visit(owner, rule_apply);
}
