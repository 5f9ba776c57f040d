// Metadata comes from the first member of a join. These functions consult the others.
#pragma once

#include "io/formats/hdf5/metadata/carry.h"

// Lengthens the first member's 1D dataset, whose place in the output is `path`, by those of the
// other members. False unless each has one of numbers that is as long as its own axis 0.
bool members_concatenate(Carry *carry, const char *path, Value *value);

// Warns if another member has other numbers in its counterpart of that dataset.
void members_compare_dataset(Carry *carry, const char *path, const Value *value);

// Warns if another member has other numbers in an attribute that says what its voxels mean.
void members_compare_attributes(Carry *carry);
