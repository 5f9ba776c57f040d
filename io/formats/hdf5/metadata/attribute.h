// What can be done with one attribute of the input.
#pragma once

#include "io/formats/hdf5/metadata/carry.h"

typedef struct {
    Carry *carry;
    const Twin *twin; // Its path and source say whose attribute it is.
    hid_t target;     // That object in the output.
    const char *name;
} Attribute;

// Keeps it as it is, or drops it if it holds a reference that would be dead.
void attribute_keep(const Attribute *attribute);

void attribute_drop(const Attribute *attribute, const char *reason);

// These write new contents in the style of the old, which some readers depend on: the same kind of
// string or type of number, and a scalar for a scalar.
void attribute_put_texts(const Attribute *attribute, const char *const *texts, int count);
void attribute_put_numbers(const Attribute *attribute, const double *numbers, int count);

// The same in a given type.
void attribute_put_as(const Attribute *attribute, hid_t type, const double *numbers, int count);

// Writes an attribute of any type: a list of `count` elements, or a scalar if that is 0.
void attribute_put(const Attribute *attribute, hid_t type, const void *data, size_t count);

Texts attribute_get_texts(const Attribute *attribute);
const char *attribute_get_text(const Attribute *attribute);

// Calls `visit` for each attribute of `owner->twin`, under its name.
void attributes_visit(const Attribute *owner, void (*visit)(const Attribute *attribute));

// Splits a text at any of `separators`, and joins texts with one.
Texts text_split(Carry *carry, const char *text, const char *separators);
const char *texts_join(Carry *carry, const char *const *texts, int count, char separator);
