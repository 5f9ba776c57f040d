// Holds a whole attribute or a small dataset in memory, whatever its type. The code that carries
// metadata to an output uses this, as does the search for a default dataset, on the main thread.
#pragma once

#include "core/memory.h"
#include "io/formats/hdf5/util.h"

// Starts zeroed. The bytes are in `type`, so that writing them back converts nothing.
typedef struct {
    hid_t type, space;
    size_t count, size; // Elements, and the bytes of one.
    char *data;
} Hdf5Value;

// Both are false where HDF5 cannot read it, and set `error` only when memory runs out.
// The value is to be freed in either case.
bool hdf5_value_read_attribute(hid_t object, const char *name, Hdf5Value *value, Error *error);
bool hdf5_value_read_dataset(hid_t dataset, Hdf5Value *value, Error *error);
void hdf5_value_free(Hdf5Value *value);

// `memory_type` is that of `data`, and `value` gives the stored type and the shape.
bool hdf5_value_write_attribute(const Hdf5Value *value, hid_t memory_type, const void *data,
                                hid_t object, const char *name, Text *cause);

// These write a new attribute of `count` elements, or a scalar if that is 0. Texts are UTF-8 of
// variable length, which lies outside the object's header, so that any length fits.
bool attribute_write_texts(hid_t object, const char *name, const char *const *texts, int count,
                           Text *cause);
bool attribute_write_numbers(hid_t object, const char *name, const double *numbers, int count,
                             Text *cause);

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
bool hdf5_value_visit_references(Hdf5Value *value,
                                 void (*visit)(hobj_ref_t *reference, void *context),
                                 void *context);
