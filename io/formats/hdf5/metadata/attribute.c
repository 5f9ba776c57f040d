#include "io/formats/hdf5/metadata/attribute.h"

#include <string.h>

void attribute_drop(const Attribute *attribute, const char *reason) {
    if (carry_ok(attribute->carry))
        warnings_add(attribute->carry->warnings, "attribute '%s' of %s is dropped: %s",
                     attribute->name, attribute->pair->path, reason);
}

static void attribute_write(const Attribute *attribute, const Hdf5Value *value, hid_t memory_type,
                            const void *data) {
    Text cause;
    if (H5Aexists(attribute->target, attribute->name) > 0)
        attribute_drop(attribute, "another object of the input gave it one of that name");
    else if (!hdf5_value_write_attribute(value, memory_type, data, attribute->target,
                                         attribute->name, &cause))
        carry_fail(attribute->carry, attribute->pair->path, cause.text);
}

void attribute_keep(const Attribute *attribute) {
    Carryover *carry = attribute->carry;
    hid_t source = attribute->pair->source;
    Hdf5Value value = {0};
    bool read = hdf5_value_read_attribute(source, attribute->name, &value, &carry->error);
    References references = read ? type_references(value.type) : REFERENCES_NONE;
    if (!read)
        attribute_drop(attribute, "it cannot be read");
    else if (references == REFERENCES_OTHER)
        attribute_drop(attribute, "its kind of reference cannot be pointed into another file");
    else if (references && references_translate(carry, source, &value) > 0)
        attribute_drop(attribute,
                       path_lies_in_copies(carry, "/")
                           ? "it refers to an object that could not be copied"
                           : "it refers to an object that the output lacks; to keep it, add "
                             "that object to output.copy");
    else
        attribute_write(attribute, &value, value.type, value.data);
    hdf5_value_free(&value);
}

// Writes `count` elements, or a scalar if that is 0, and closes `type`.
static void attribute_write_list(const Attribute *attribute, hid_t type, hid_t memory_type,
                                 const void *data, size_t count) {
    Hdf5Value value = {.type = type, .count = count ? count : 1, .size = H5Tget_size(type)};
    value.space = count ? H5Screate_simple(1, (hsize_t[]){count}, NULL) : H5Screate(H5S_SCALAR);
    if (carry_check(attribute->carry, type >= 0 && value.space >= 0, attribute->pair->path))
        attribute_write(attribute, &value, memory_type, data);
    hdf5_value_free(&value);
}

void attribute_put(const Attribute *attribute, hid_t type, const void *data, size_t count) {
    attribute_write_list(attribute, H5Tcopy(type), type, data, count);
}

static bool attribute_read_old(const Attribute *attribute, Hdf5Value *old) {
    return carry_check(attribute->carry,
                       hdf5_value_read_attribute(attribute->pair->source, attribute->name, old,
                                                 &attribute->carry->error),
                       attribute->pair->path);
}

// The count to give attribute_put(): 0 if one element replaces a scalar.
static size_t list_length_like(const Hdf5Value *old, int count) {
    return count == 1 && H5Sget_simple_extent_ndims(old->space) == 0 ? 0 : (size_t)count;
}

// Fixed strings are as long as the longest, with a terminator only if the old ones had room for it.
static void attribute_put_fixed(const Attribute *attribute, const Hdf5Value *old,
                                const char *const *texts, int count) {
    Carryover *carry = attribute->carry;
    size_t size = 1, terminator = old->data[old->size - 1] == '\0';
    for (int i = 0; i < count; i++)
        size = (size_t)max_i64((int64_t)size, (int64_t)(strlen(texts[i]) + terminator));
    char *data = arena_new(&carry->arena, (size_t)count, size, &carry->error);
    if (!data)
        return;
    for (int i = 0; i < count; i++)
        memcpy(data + (size_t)i * size, texts[i], strlen(texts[i]));
    hid_t type = H5Tcopy(old->type);
    if (carry_check(carry, type >= 0 && H5Tset_size(type, size) >= 0, attribute->pair->path))
        attribute_put(attribute, type, data, list_length_like(old, count));
    hdf5_release(type);
}

void attribute_put_texts(const Attribute *attribute, const char *const *texts, int count) {
    Hdf5Value old = {0};
    if (attribute_read_old(attribute, &old)) {
        if (H5Tis_variable_str(old.type) > 0)
            attribute_put(attribute, old.type, (const void *)texts, list_length_like(&old, count));
        else
            attribute_put_fixed(attribute, &old, texts, count);
    }
    hdf5_value_free(&old);
}

void attribute_put_as(const Attribute *attribute, hid_t type, const double *numbers, int count) {
    Hdf5Value old = {0};
    if (attribute_read_old(attribute, &old))
        attribute_write_list(attribute, H5Tcopy(type == H5I_INVALID_HID ? old.type : type),
                             H5T_NATIVE_DOUBLE, numbers, list_length_like(&old, count));
    hdf5_value_free(&old);
}

void attribute_put_numbers(const Attribute *attribute, const double *numbers, int count) {
    attribute_put_as(attribute, H5I_INVALID_HID, numbers, count);
}

Texts attribute_get_texts(const Attribute *attribute) {
    Carryover *carry = attribute->carry;
    return attribute_texts(attribute->pair->source, attribute->name, &carry->arena, &carry->error);
}

const char *attribute_get_text(const Attribute *attribute) {
    Texts texts = attribute_get_texts(attribute);
    return texts.count == 1 ? texts.item[0] : NULL;
}

typedef struct {
    Attribute attribute;
    void (*visit)(const Attribute *attribute);
} AttributeVisitor;

static herr_t attribute_visit(hid_t object, const char *name, const H5A_info_t *info,
                              void *context) {
    (void)object, (void)info;
    AttributeVisitor *visit = context;
    visit->attribute.name = name;
    visit->visit(&visit->attribute);
    return !carry_ok(visit->attribute.carry);
}

void attributes_visit(const Attribute *owner, void (*visit)(const Attribute *attribute)) {
    if (H5Aiterate2(owner->pair->source, H5_INDEX_NAME, H5_ITER_INC, NULL, attribute_visit,
                    &(AttributeVisitor){*owner, visit}) < 0)
        warnings_add(owner->carry->warnings,
                     "attributes of %s are dropped: they cannot be read (%s)", owner->pair->path,
                     hdf5_cause().text);
}

static char *text_trim(char *text) {
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        text[--length] = '\0';
    return text + strspn(text, " ");
}

Texts text_split(Carryover *carry, const char *text, const char *separators) {
    char *rest = arena_printf(&carry->arena, &carry->error, "%s", text);
    Texts texts = {
        (const char **)arena_new(&carry->arena, strlen(text) + 1, sizeof(char *), &carry->error),
        0};
    while (rest && texts.item)
        texts.item[texts.count++] = text_trim(strsep(&rest, separators));
    return texts;
}

const char *texts_join(Carryover *carry, const char *const *texts, int count, char separator) {
    const char *joined = texts[0];
    for (int i = 1; joined && i < count; i++)
        joined = arena_printf(&carry->arena, &carry->error, "%s%c%s", joined, separator, texts[i]);
    return joined ? joined : "";
}
