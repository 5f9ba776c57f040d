// Builds and compares the paths of files, on any thread. For a path's last part, use basename()
// from <string.h>, which unlike that of <libgen.h> does not change its argument.
#pragma once

#include "core/memory.h"

#include <limits.h>

// A path that is returned by value. It has more room than the system allows a path, so one that had
// to be cut short is refused by the system, and cannot name some other file.
typedef struct {
    char text[PATH_MAX + 32];
} Path;

Path path_printf(const char *format, ...) PRINTF_LIKE(1);
// The folder that holds `path`, or "." if it names none.
Path path_folder(const char *path);
// The path without any slashes at its end, so that basename() gives a folder's name.
Path path_trimmed(const char *path);
// What follows the first part of a path and the slashes after that.
const char *path_next_part(const char *path);
// Letter case does not matter.
bool path_has_ending(const char *path, const char *ending);

// One spelling, in the arena, for all paths that name the same place, whether or not a file is
// there yet, or even its folder.
const char *path_canonical(const char *path, Arena *arena, Error *error);
