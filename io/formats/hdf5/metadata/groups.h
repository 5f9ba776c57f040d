// Creates the output's groups, and decides which group of the input each stands for, and so whose
// attributes it gets.
#pragma once

#include "io/formats/hdf5/metadata/carry.h"

// Makes ready for a new object at `path`: creates the missing groups above it, each paired with the
// input's group of the same path. Returns false if the path is taken, and after a failure.
bool groups_create_above(Carryover *carry, const char *path);

bool group_create(Carryover *carry, const char *path);

// Pairs the groups above the input dataset with those above the result.
void groups_pair(Carryover *carry);
