// Whole attributes and small datasets in memory, whatever their type.
#pragma once

#include "core/memory.h"
#include "io/formats/hdf5/util.h"

// Starts zeroed. The bytes are in `type`, so that writing them back converts nothing.
typedef struct {
    hid_t type, space;
    size_t count, size; // Elements, and the bytes of one.
    char *data;
} Value;

// Both are false where HDF5 cannot read it, and set `error` only when memory runs out.
// The value is to be freed in either case.
bool value_read_attribute(hid_t object, const char *name, Value *value, Error *error);
bool value_read_dataset(hid_t dataset, Value *value, Error *error);
void value_free(Value *value);

// `memory_type` is that of `data`, and `value` gives the stored type and the shape.
bool value_write_attribute(const Value *value, hid_t memory_type, const void *data, hid_t object,
                           const char *name, Text *cause);

typedef struct {
    const char **item;
    int count; // 0 where the attribute is absent or holds no text.
} Texts;

Texts attribute_texts(hid_t object, const char *name, Arena *arena, Error *error);

// The one text of an attribute, or NULL.
const char *attribute_text(hid_t object, const char *name, Arena *arena, Error *error);

// How many numbers were read: 0 where the attribute is absent, is no number or has over `most`.
int attribute_numbers(hid_t object, const char *name, double *numbers, int most);

typedef enum { REFERENCES_NONE, REFERENCES_TO_OBJECTS, REFERENCES_OTHER } References;

// Which references a type holds, at any depth. Regions and those of HDF5 1.12 are "other".
References type_references(hid_t type);

// Calls `visit` on each object reference in a value. False if HDF5 cannot describe its type.
bool value_visit_references(Value *value, void (*visit)(hobj_ref_t *reference, void *context),
                            void *context);
