// Works out the axes of a join from those of its members, for join.c. A size or a name holds only
// if every member has it.
#pragma once

#include "io/array/read/source.h"

// Call it for each member in turn, before its length is added to that of `whole` along `axis`.
void join_axes_add(Source *whole, const Source *member, int axis, bool is_first);
