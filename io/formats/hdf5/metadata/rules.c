#include "io/formats/hdf5/metadata/rules.h"

#include "core/sign.h"
#include "io/formats/hdf5/metadata/conventions.h"
#include "io/formats/hdf5/metadata/copy.h"
#include "io/formats/hdf5/metadata/imaris_sizes.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { ANY_ROLE = ROLE_RESULT | ROLE_GROUP | ROLE_FOLLOWER | ROLE_COPY };

// For an attribute that was written while the objects were placed, or that is made afresh.
static void skip(const Attribute *attribute) {
    (void)attribute;
}

// Where the input stores its integers in the other sign, so do the attributes that hold values of
// it, such as _FillValue. If the output does not, their bits get the type that they mean.
static bool keep_in_meant_sign(const Attribute *attribute) {
    const MetadataSpec *spec = attribute->carry->spec;
    if (attribute->pair->role != ROLE_RESULT || !spec->input->has_other_sign ||
        spec->keeps_other_sign)
        return false;
    Hdf5Value value = {0};
    DType type;
    LabelKind label;
    hid_t native = hdf5_type_of(spec->input->stored_type);
    bool is_value = hdf5_value_read_attribute(attribute->pair->source, attribute->name, &value,
                                              &attribute->carry->error) &&
                    hdf5_classify_type(value.type, &type, &label) &&
                    type == spec->input->stored_type &&
                    H5Tconvert(value.type, native, value.count, value.data, NULL, H5P_DEFAULT) >= 0;
    if (is_value)
        attribute_put(attribute, hdf5_type_of(spec->input->type), value.data,
                      H5Sget_simple_extent_ndims(value.space) == 0 ? 0 : value.count);
    hdf5_value_free(&value);
    return is_value;
}

static void keep_if(const Attribute *attribute, bool is_true, const char *reason) {
    if (is_true)
        attribute_keep(attribute);
    else
        attribute_drop(attribute, reason);
}

// For an attribute that may hold values of the dataset.
static void keep_values_if(const Attribute *attribute, bool is_true, const char *reason) {
    if (!is_true || !keep_in_meant_sign(attribute))
        keep_if(attribute, is_true, reason);
}

static bool values_are_copied(const Attribute *attribute) {
    return attribute->carry->spec->lineage->values_copied;
}

static void carry_unit(const Attribute *attribute) {
    keep_if(attribute, !attribute->carry->spec->lineage->values_rescaled,
            "the steps change what the values measure");
}

static void carry_valid_values(const Attribute *attribute) {
    if (attribute->carry->spec->lineage->values_rescaled || !keep_in_meant_sign(attribute))
        carry_unit(attribute);
}

static void carry_value_codes(const Attribute *attribute) {
    keep_values_if(attribute, values_are_copied(attribute), "the values are computed or converted");
}

static void carry_range(const Attribute *attribute) {
    keep_values_if(attribute,
                   attribute->pair->role == ROLE_RESULT
                       ? values_are_copied(attribute) &&
                             !attribute->carry->spec->lineage->values_changed &&
                             carry_keeps_extent(attribute->carry)
                       : !attribute->pair->is_changed,
                   "the steps change which values there are");
}

static void carry_fill_value(const Attribute *attribute) {
    const Carryover *carry = attribute->carry;
    const MetadataSpec *spec = carry->spec;
    if (!spec->missing || values_are_copied(attribute))
        keep_values_if(
            attribute, values_are_copied(attribute),
            "the values are computed or converted; to carry missing values through, a job "
            "needs output.missing as well as input.missing");
    else if (spec->keeps_other_sign)
        attribute_put_as(attribute, hdf5_type_of(spec->input->stored_type),
                         &(double){(double)sign_wrap(*spec->missing, spec->input->stored_type)}, 1);
    else
        attribute_put_as(attribute, hdf5_type_of(carry->type), spec->missing, 1);
}

// It is kept where it is true of the result. The writer adds one if the result needs it.
static void carry_unsigned(const Attribute *attribute) {
    DType type = attribute->carry->type;
    const char *text = attribute_get_text(attribute);
    if (text && !dtype_is_float(type) &&
        strcasecmp(text, dtype_is_signed(type) ? "false" : "true") == 0)
        attribute_keep(attribute);
}

static void carry_placement(const Attribute *attribute) {
    keep_if(attribute, carry_keeps_places(attribute->carry), "the steps move the voxels");
}

static bool object_is_one_value(hid_t object) {
    hid_t space = H5Iget_type(object) == H5I_DATASET ? H5Dget_space(object) : H5I_INVALID_HID;
    bool is_one = space >= 0 && H5Sget_simple_extent_npoints(space) == 1;
    hdf5_release(space);
    return is_one;
}

// Copies the input's companion `name` if it is a single value. Returns whether the output then has
// a dataset of that name that still describes the result.
static bool companion_place(Carryover *carry, const char *name) {
    const char *path = path_join(carry, path_parent(carry, carry->result->path), name);
    const ObjectPair *placed = pair_at(carry, path);
    if (placed)
        return placed->role == ROLE_FOLLOWER ||
               (placed->role == ROLE_RESULT && placed != carry->result);
    hid_t source =
        H5Oopen(carry->input_file, path_join(carry, path_parent(carry, carry->input_path), name),
                H5P_DEFAULT);
    bool is_one_value = source >= 0 && object_is_one_value(source);
    if (is_one_value && !path_exists(carry->output_file, path))
        copy_place(carry, source, path);
    hdf5_release(source);
    return path_exists(carry->output_file, path) && (is_one_value || carry_keeps_places(carry));
}

// In the CF conventions, these attributes list the names of companions: other datasets that
// describe this one. The names of those that do not fit the result are taken off the list.
static void carry_companions(const Attribute *attribute) {
    Carryover *carry = attribute->carry;
    const char *text = attribute_get_text(attribute);
    Texts names = text_split(carry, text ? text : "", " ");
    int kept = 0, lost = 0;
    for (int i = 0; i < names.count; i++) {
        const char *name = names.item[i];
        if (!name[0])
            continue;
        if (companion_place(carry, name) ||
            !path_exists(carry->input_file,
                         path_join(carry, path_parent(carry, carry->input_path), name))) {
            names.item[kept++] = name;
            continue;
        }
        lost++;
        warnings_add(carry->warnings,
                     "the name '%s' is dropped from attribute '%s' of %s: that dataset has not "
                     "followed the steps",
                     name, attribute->name, attribute->pair->path);
    }
    if (lost == 0)
        attribute_keep(attribute);
    else if (kept > 0)
        attribute_put_texts(attribute, &(const char *){texts_join(carry, names.item, kept, ' ')},
                            1);
}

// For an attribute that names other datasets of the same shape as its own, or as the result.
static void carry_siblings(const Attribute *attribute) {
    Carryover *carry = attribute->carry;
    const ObjectPair *pair = attribute->pair;
    bool is_group = pair->role == ROLE_GROUP;
    const char *group = is_group ? pair->path : path_parent(carry, pair->path);
    Texts names = attribute_get_texts(attribute);
    bool copies_hold = is_group ? !pair->is_parent || carry_keeps_places(carry) : !pair->is_changed;
    bool holds = true;
    for (int i = 0; i < names.count; i++) {
        const char *path = path_join(carry, group, names.item[i]);
        const ObjectPair *named = pair_at(carry, path);
        bool is_processed_too = is_group && named && named->role == ROLE_RESULT &&
                                carry->first->next->role == ROLE_RESULT;
        holds &= is_processed_too || (copies_hold && path_exists(carry->output_file, path));
    }
    keep_if(attribute, holds, "what it names has not followed the steps");
}

typedef struct {
    const char *pattern;
    int roles;
    void (*carry)(const Attribute *attribute);
} Rule;

// The first rule that fits applies.
static const Rule RULES[] = {
    {"volproc_job", ROLE_RESULT, skip},
    {"volproc_version", ROLE_RESULT, skip},
    {"volproc_ranges", ROLE_RESULT, skip},
    {"volproc_unchanged", ROLE_RESULT, skip},
    {"volproc_axis_*", ROLE_RESULT, skip},
    // HDF5's dimension scales, and netCDF on top of them.
    {"REFERENCE_LIST", ANY_ROLE, skip},
    {"DIMENSION_LIST", ANY_ROLE, skip},
    {"DIMENSION_LABELS", ROLE_RESULT, spacing_carry_labels},
    {"CLASS", ROLE_RESULT, scales_carry_mark},
    {"NAME", ROLE_RESULT, scales_carry_mark},
    {"_Netcdf4*", ANY_ROLE, skip},
    {"_nc3_strict", ROLE_GROUP, netcdf_carry_classic},
    // NeXus and Data Exchange.
    {"axes", ROLE_RESULT, skip},
    {"axes", ROLE_GROUP | ROLE_COPY, nexus_carry_plot},
    {"signal", ROLE_GROUP | ROLE_COPY, nexus_carry_plot},
    {"?*_indices", ROLE_GROUP | ROLE_COPY, nexus_carry_plot},
    {"auxiliary_signals", ROLE_GROUP, carry_siblings},
    {"default", ROLE_GROUP | ROLE_COPY, nexus_carry_default},
    {"target", ANY_ROLE, nexus_carry_target},
    {"axis", ROLE_FOLLOWER | ROLE_COPY, nexus_carry_axis_number},
    // What the values mean.
    {"units", ROLE_RESULT, carry_unit},
    {"unit", ROLE_RESULT, carry_unit},
    {"scale_factor", ROLE_RESULT, carry_unit},
    {"add_offset", ROLE_RESULT, carry_unit},
    {"scaling_factor", ROLE_RESULT, carry_unit},
    {"valid_range", ROLE_RESULT, carry_valid_values},
    {"valid_min", ROLE_RESULT, carry_valid_values},
    {"valid_max", ROLE_RESULT, carry_valid_values},
    {"actual_range", ROLE_RESULT | ROLE_FOLLOWER, carry_range},
    {"IMAGE_MINMAXRANGE", ROLE_RESULT, carry_range},
    {"_FillValue", ROLE_RESULT, carry_fill_value},
    {"missing_value", ROLE_RESULT, carry_fill_value},
    {"_Unsigned", ROLE_RESULT, carry_unsigned},
    {"flag_values", ROLE_RESULT, carry_value_codes},
    {"flag_masks", ROLE_RESULT, carry_value_codes},
    {"flag_meanings", ROLE_RESULT, carry_value_codes},
    {"MATLAB_class", ROLE_RESULT, matlab_carry_class},
    {"MATLAB_fields", ROLE_GROUP, matlab_carry_fields},
    {"MATLAB_int_decode", ROLE_RESULT, carry_value_codes},
    // Where the voxels are.
    {"element_size_um", ROLE_RESULT | ROLE_GROUP, spacing_carry},
    {"coordinates", ROLE_RESULT, carry_companions},
    {"grid_mapping", ROLE_RESULT, carry_companions},
    {"ancillary_variables", ROLE_RESULT, carry_companions},
    {"bounds", ROLE_FOLLOWER, carry_siblings},
    {"GeoTransform", ANY_ROLE, carry_placement},
    {"ImageSize[XYZ]", ROLE_GROUP, imaris_carry_length},
    {"[XYZ]", ROLE_COPY, imaris_carry_image},
    {"ExtM[ia][nx][012]", ROLE_COPY, imaris_carry_image},
};

static const Rule *rule_find(const Attribute *attribute) {
    for (const Rule *rule = RULES; rule < RULES + COUNT_OF(RULES); rule++)
        if ((rule->roles & (int)attribute->pair->role) &&
            fnmatch(rule->pattern, attribute->name, 0) == 0)
            return rule->carry != imaris_carry_image || imaris_settles(attribute) ? rule : NULL;
    return NULL;
}

bool rules_understand(const Attribute *attribute) {
    return rule_find(attribute) != NULL;
}

static void rule_apply(const Attribute *attribute) {
    const Rule *rule = rule_find(attribute);
    (rule ? rule->carry : attribute_keep)(attribute);
}

void rules_apply(const Attribute *owner) {
    attributes_visit(owner, rule_apply);
}
