// Decides what becomes of each attribute of the input: it is kept, brought up to date, or dropped
// with a warning. A table picks the rule by the attribute's name and by its object's role. An
// attribute that no rule names is kept, and stale.h then looks at it.
#pragma once

#include "io/formats/hdf5/metadata/attribute.h"

// Writes all attributes of `owner->pair`, each by its rule.
void rules_apply(const Attribute *owner);

// Whether a rule sees to this attribute.
bool rules_understand(const Attribute *attribute);
