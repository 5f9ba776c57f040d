// The attributes that MATLAB needs in order to load a version 7.3 file, which is HDF5 inside.
#include "io/formats/hdf5/metadata/conventions.h"

static const char *matlab_class(const Carryover *carry) {
    switch (carry->type) {
    case DTYPE_F16: return NULL;
    case DTYPE_F32: return "single";
    case DTYPE_F64: return "double";
    default: return dtype_name(carry->type);
    }
}

// MATLAB stores `char` and `logical` as integers. They keep their class if the steps only move
// voxels, and otherwise take that of the output's type.
void matlab_carry_class(const Attribute *attribute) {
    const Carryover *carry = attribute->carry;
    const char *class_name = matlab_class(carry);
    if (carry->spec->lineage->values_copied || !attribute_get_text(attribute))
        attribute_keep(attribute);
    else if (class_name)
        attribute_put_texts(attribute, &class_name, 1);
    else
        attribute_drop(attribute,
                       "MATLAB has no class for float16; set output.dtype = \"float32\"");
}

// A struct is a group, and this attribute lists its fields as rows of characters. It only fixes
// their order, so it can be dropped if the fields have changed.
void matlab_carry_fields(const Attribute *attribute) {
    Carryover *carry = attribute->carry;
    Hdf5Value fields = {0};
    H5G_info_t group;
    bool is_list = hdf5_value_read_attribute(attribute->pair->source, attribute->name, &fields,
                                             &carry->error) &&
                   H5Tget_class(fields.type) == H5T_VLEN;
    bool holds =
        is_list && H5Gget_info(attribute->target, &group) >= 0 && group.nlinks == fields.count;
    for (size_t i = 0; holds && i < fields.count; i++) {
        const hvl_t *field = (const hvl_t *)fields.data + i;
        const char *name = arena_printf(&carry->arena, &carry->error, "%.*s", (int)field->len,
                                        field->p ? (const char *)field->p : "");
        holds = name && path_exists(attribute->target, name);
    }
    hdf5_value_free(&fields);
    if (holds)
        attribute_keep(attribute);
    else
        attribute_drop(
            attribute,
            path_lies_in_copies(carry, attribute->pair->path)
                ? "the struct has other fields"
                : "the struct has other fields; to keep the rest, add it to output.copy");
}
