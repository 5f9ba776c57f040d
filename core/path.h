// Paths of files. Their last part is basename() from <string.h>, which changes nothing.
#pragma once

#include "core/memory.h"

#include <limits.h>

// Longer than the system allows, so that a path that was cut short names no other file.
typedef struct {
    char text[PATH_MAX + 32];
} Path;

Path path_printf(const char *format, ...) PRINTF_LIKE(1);
Path path_folder(const char *path);

// One spelling, in the arena, for all paths that name the same place, whether or not a file is
// there yet. A path whose folder does not exist stays as it is.
const char *path_canonical(const char *path, Arena *arena, Error *error);
