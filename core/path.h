#pragma once

#include "core/memory.h"

// One spelling, in the arena, for all paths that name the same place, whether or not a file is
// there yet. A path whose folder does not exist stays as it is.
const char *path_canonical(const char *path, Arena *arena, Error *error);
