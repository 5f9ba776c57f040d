// Writes the small files that a run leaves beside its output: the report and the preview. It never
// replaces a file of another kind. One rank calls it, on its main thread.
#pragma once

#include "core/error.h"

#include <stddef.h>

typedef struct {
    const char *name;      // For messages, such as "report".
    const char *signature; // What such a file starts with. No other file is ever replaced.
} SideFileKind;

// Refuses a path that side_file_write() could not write.
bool side_file_check(const SideFileKind *kind, const char *path, Error *error);

// A regular file appears whole or not at all. Links, pipes and devices are written through.
bool side_file_write(const SideFileKind *kind, const char *path, const void *bytes, size_t size,
                     Error *error);

// Whether the path leads to this process's standard output, as /dev/stdout does. Whatever the
// program has printed must be flushed before such a file is written.
bool side_file_is_standard_output(const char *path);
