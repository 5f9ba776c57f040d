// The metadata of a join comes from its first member. These functions look at the other members,
// to extend an axis dataset over them, or to warn where they disagree with the first. Both
// compare the attributes that give that dataset its meaning.
#pragma once

#include "io/formats/hdf5/metadata/carry.h"

// Appends to `value`, the first member's axis dataset, those of the other members. `path` is its
// place in the output. Returns false unless every member has one, of the same numeric type, that is
// as long as its own axis 0.
bool members_concatenate(Carryover *carry, const char *path, Hdf5Value *value);

// Warns if another member has other numbers in its counterpart of that dataset.
void members_compare_dataset(Carryover *carry, const char *path, const Hdf5Value *value);
