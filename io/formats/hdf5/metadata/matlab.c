// What MATLAB needs of a version 7.3 file, besides its user block.
#include "io/formats/hdf5/metadata/conventions.h"

static const char *matlab_class(const Carry *carry) {
    switch (carry->type) {
    case DTYPE_F16: return NULL;
    case DTYPE_F32: return "single";
    case DTYPE_F64: return "double";
    default: return dtype_name(carry->type);
    }
}

// `char` and `logical` are stored as integers, and stay what they are only while they are moved.
void matlab_carry_class(const Attribute *attribute) {
    const Carry *carry = attribute->carry;
    const char *class_name = matlab_class(carry);
    if (carry->spec->lineage->values_copied || !attribute_get_text(attribute))
        attribute_keep(attribute);
    else if (class_name)
        attribute_put_texts(attribute, &class_name, 1);
    else
        attribute_drop(attribute,
                       "MATLAB has no class for float16; set output.dtype = \"float32\"");
}

// A struct is a group, and lists its fields as rows of characters. The list only fixes their order.
void matlab_carry_fields(const Attribute *attribute) {
    Carry *carry = attribute->carry;
    Value fields = {0};
    H5G_info_t group;
    bool is_list =
        value_read_attribute(attribute->twin->source, attribute->name, &fields, &carry->error) &&
        H5Tget_class(fields.type) == H5T_VLEN;
    bool holds =
        is_list && H5Gget_info(attribute->target, &group) >= 0 && group.nlinks == fields.count;
    for (size_t i = 0; holds && i < fields.count; i++) {
        const hvl_t *field = (const hvl_t *)fields.data + i;
        const char *name = arena_printf(&carry->arena, &carry->error, "%.*s", (int)field->len,
                                        field->p ? (const char *)field->p : "");
        holds = name && path_exists(attribute->target, name);
    }
    value_free(&fields);
    if (holds)
        attribute_keep(attribute);
    else
        attribute_drop(attribute,
                       "the struct now has other fields; to keep the rest, add it to output.copy");
}
