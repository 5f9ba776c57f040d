#include "io/formats/hdf5/value.h"

#include <stdlib.h>
#include <string.h>

// Takes over both identifiers. The type is copied, since a named one belongs to its file.
static bool value_prepare(Hdf5Value *value, hid_t stored_type, hid_t space, Error *error) {
    *value =
        (Hdf5Value){.type = stored_type < 0 ? stored_type : H5Tcopy(stored_type), .space = space};
    hdf5_release(stored_type);
    hssize_t count = value->type < 0 || space < 0 ? -1 : H5Sget_simple_extent_npoints(space);
    if (count < 0)
        return false;
    value->count = (size_t)count;
    value->size = H5Tget_size(value->type);
    value->data = memory_new(value->count, value->size, error);
    return value->data != NULL;
}

bool hdf5_value_read_attribute(hid_t object, const char *name, Hdf5Value *value, Error *error) {
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    bool read = attribute >= 0 &&
                value_prepare(value, H5Aget_type(attribute), H5Aget_space(attribute), error) &&
                (value->count == 0 || H5Aread(attribute, value->type, value->data) >= 0);
    hdf5_release(attribute);
    return read;
}

bool hdf5_value_read_dataset(hid_t dataset, Hdf5Value *value, Error *error) {
    return value_prepare(value, H5Dget_type(dataset), H5Dget_space(dataset), error) &&
           H5Dread(dataset, value->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, value->data) >= 0;
}

void hdf5_value_free(Hdf5Value *value) {
    if (value->data && value->count > 0)
#if H5_VERSION_GE(1, 12, 0)
        (void)H5Treclaim(value->type, value->space, H5P_DEFAULT, value->data);
#else
        (void)H5Dvlen_reclaim(value->type, value->space, H5P_DEFAULT, value->data);
#endif
    free(value->data);
    hdf5_release(value->type);
    hdf5_release(value->space);
    *value = (Hdf5Value){0};
}

bool hdf5_value_write_attribute(const Hdf5Value *value, hid_t memory_type, const void *data,
                                hid_t object, const char *name, Text *cause) {
    hid_t attribute = H5Acreate2(object, name, value->type, value->space, H5P_DEFAULT, H5P_DEFAULT);
    bool written =
        attribute >= 0 && (value->count == 0 || H5Awrite(attribute, memory_type, data) >= 0);
    if (written && H5Aclose(attribute) >= 0)
        return true;
    *cause = hdf5_cause();
    if (!written)
        hdf5_release(attribute);
    return false;
}

static bool attribute_write_new(hid_t object, const char *name, hid_t type, const void *data,
                                int count, Text *cause) {
    hsize_t length = (hsize_t)count;
    Hdf5Value value = {.type = type, .count = count ? length : 1};
    value.space = count ? H5Screate_simple(1, &length, NULL) : H5Screate(H5S_SCALAR);
    if (value.space < 0)
        *cause = hdf5_cause();
    bool written =
        value.space >= 0 && hdf5_value_write_attribute(&value, type, data, object, name, cause);
    hdf5_release(value.space);
    return written;
}

bool attribute_write_texts(hid_t object, const char *name, const char *const *texts, int count,
                           Text *cause) {
    hid_t type = H5Tcopy(H5T_C_S1);
    bool has_type =
        type >= 0 && H5Tset_size(type, H5T_VARIABLE) >= 0 && H5Tset_cset(type, H5T_CSET_UTF8) >= 0;
    if (!has_type)
        *cause = hdf5_cause();
    bool written =
        has_type && attribute_write_new(object, name, type, (const void *)texts, count, cause);
    hdf5_release(type);
    return written;
}

bool attribute_write_numbers(hid_t object, const char *name, const double *numbers, int count,
                             Text *cause) {
    return attribute_write_new(object, name, H5T_NATIVE_DOUBLE, numbers, count, cause);
}

static const char *value_text(const Hdf5Value *value, size_t index, Arena *arena, Error *error) {
    const char *element = value->data + index * value->size;
    if (H5Tis_variable_str(value->type) > 0) {
        const char *text = *(const char *const *)element;
        return arena_printf(arena, error, "%s", text ? text : "");
    }
    size_t length = strnlen(element, value->size);
    while (length > 0 && element[length - 1] == ' ') // Fortran pads with spaces.
        length--;
    return arena_printf(arena, error, "%.*s", (int)length, element);
}

Texts attribute_texts(hid_t object, const char *name, Arena *arena, Error *error) {
    Texts texts = {0};
    Hdf5Value value = {0};
    if (H5Aexists(object, name) > 0 && hdf5_value_read_attribute(object, name, &value, error) &&
        H5Tget_class(value.type) == H5T_STRING)
        texts.item = (const char **)arena_new(arena, value.count, sizeof *texts.item, error);
    for (size_t i = 0; texts.item && i < value.count; i++)
        if ((texts.item[texts.count] = value_text(&value, i, arena, error)))
            texts.count++;
    hdf5_value_free(&value);
    return texts;
}

const char *attribute_text(hid_t object, const char *name, Arena *arena, Error *error) {
    Texts texts = attribute_texts(object, name, arena, error);
    return texts.count == 1 ? texts.item[0] : NULL;
}

int attribute_numbers(hid_t object, const char *name, double *numbers, int most) {
    if (H5Aexists(object, name) <= 0)
        return 0;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t space = attribute < 0 ? attribute : H5Aget_space(attribute);
    hssize_t count = space < 0 ? 0 : H5Sget_simple_extent_npoints(space);
    bool read = count > 0 && count <= most && H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers) >= 0;
    hdf5_release(space);
    hdf5_release(attribute);
    return read ? (int)count : 0;
}

static int type_part_count(hid_t type) {
    H5T_class_t kind = H5Tget_class(type);
    return kind == H5T_COMPOUND ? H5Tget_nmembers(type) : kind == H5T_VLEN || kind == H5T_ARRAY;
}

static hid_t type_open_part(hid_t type, int part) {
    return H5Tget_class(type) == H5T_COMPOUND ? H5Tget_member_type(type, (unsigned)part)
                                              : H5Tget_super(type);
}

References type_references(hid_t type) {
    if (H5Tget_class(type) == H5T_REFERENCE)
        return H5Tequal(type, H5T_STD_REF_OBJ) > 0 ? REFERENCES_TO_OBJECTS : REFERENCES_OTHER;
    References found = REFERENCES_NONE;
    for (int i = 0; i < type_part_count(type); i++) {
        hid_t part = type_open_part(type, i);
        References inner = part < 0 ? REFERENCES_OTHER : type_references(part);
        found = inner > found ? inner : found;
        hdf5_release(part);
    }
    return found;
}

typedef struct {
    void (*visit)(hobj_ref_t *reference, void *context);
    void *context;
} Visitor;

static bool elements_visit(hid_t type, char *data, size_t count, const Visitor *visitor);

// Members of a packed compound are not aligned, hence the copies.
static bool part_visit(hid_t type, int index, hid_t part, char *element, const Visitor *visitor) {
    hvl_t list;
    switch (H5Tget_class(type)) {
    case H5T_COMPOUND:
        return elements_visit(part, element + H5Tget_member_offset(type, (unsigned)index), 1,
                              visitor);
    case H5T_VLEN:
        memcpy(&list, element, sizeof list);
        return elements_visit(part, list.p, list.len, visitor);
    default: return elements_visit(part, element, H5Tget_size(type) / H5Tget_size(part), visitor);
    }
}

static bool elements_visit(hid_t type, char *data, size_t count, const Visitor *visitor) {
    size_t size = H5Tget_size(type);
    for (size_t i = 0; H5Tget_class(type) == H5T_REFERENCE && i < count; i++) {
        hobj_ref_t reference;
        memcpy(&reference, data + i * size, sizeof reference);
        visitor->visit(&reference, visitor->context);
        memcpy(data + i * size, &reference, sizeof reference);
    }
    bool visited = true;
    for (int index = 0; visited && index < type_part_count(type); index++) {
        hid_t part = type_open_part(type, index);
        visited = part >= 0;
        for (size_t i = 0; visited && i < count; i++)
            visited = part_visit(type, index, part, data + i * size, visitor);
        hdf5_release(part);
    }
    return visited;
}

bool hdf5_value_visit_references(Hdf5Value *value,
                                 void (*visit)(hobj_ref_t *reference, void *context),
                                 void *context) {
    return elements_visit(value->type, value->data, value->count, &(Visitor){visit, context});
}
