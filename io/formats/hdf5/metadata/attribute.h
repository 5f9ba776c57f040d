// What a rule (rules.h) can do with one attribute of the input: read it, keep it, drop it with a
// warning, or write other contents under its name.
#pragma once

#include "io/formats/hdf5/metadata/carry.h"

// An attribute on its way from an object of the input to its counterpart. With no name, it stands
// for the object itself, and is then called an owner.
typedef struct {
    Carryover *carry;
    ObjectPair *pair; // The object that has the attribute.
    hid_t target;     // That object in the output, open.
    const char *name;
} Attribute;

// Copies the attribute as it is, unless it refers to an object that the output lacks.
void attribute_keep(const Attribute *attribute);

void attribute_drop(const Attribute *attribute, const char *reason);

// These write new contents in the style of the old, which some readers depend on: the same kind of
// string or type of number, and a scalar for a scalar.
void attribute_put_texts(const Attribute *attribute, const char *const *texts, int count);
void attribute_put_numbers(const Attribute *attribute, const double *numbers, int count);

// Like attribute_put_numbers(), but stores the numbers as `type`.
void attribute_put_as(const Attribute *attribute, hid_t type, const double *numbers, int count);

// Writes an attribute of any type: a list of `count` elements, or a scalar if that is 0.
void attribute_put(const Attribute *attribute, hid_t type, const void *data, size_t count);

Texts attribute_get_texts(const Attribute *attribute);
const char *attribute_get_text(const Attribute *attribute);

// Calls `visit` for each attribute of an owner, in the order of their names.
void attributes_visit(const Attribute *owner, void (*visit)(const Attribute *attribute));

// Splits a text at any of `separators`, and joins texts with one.
Texts text_split(Carryover *carry, const char *text, const char *separators);
const char *texts_join(Carryover *carry, const char *const *texts, int count, char separator);
