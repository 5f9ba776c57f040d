// An output has only one of its arrays open at a time, so that memory and open files do not grow
// with their number. Whatever concerns all of them describes each in turn, by these calls. They
// touch no file, and any thread may make them.
#pragma once

#include "io/array/write/partial_array.h"

// The output's array at this place, with the names of its files, but not open and with no setup.
// `array` is any of that output's own arrays.
PartialArray array_sibling(const PartialArray *array, int index);

int array_sibling_count(const PartialArray *array);
