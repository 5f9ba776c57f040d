// Finds the files behind a dataset without opening it for reading: the sources of a virtual
// dataset, the targets of links, and so on. A run asks before any work, to see which of them it
// would itself write. Some may therefore not exist yet. It is for the main thread, and is not
// collective.
#pragma once

#include "io/array/read_context.h"

typedef struct FileTracer {
    void *user;
    // Takes each path at which the format finds a file or looks for one, perhaps several times.
    // Returns whether the run will have written that file by the time the dataset is read.
    bool (*note)(void *user, const char *path);
} FileTracer;

// `dataset` may be a pattern, or NULL for the default. If `neighbour` is not NULL, the dataset of
// that name in the same group is traced instead. Whatever is wrong with a dataset just ends its
// trace, since the reader will refuse it in its turn.
void trace_files(ReadContext *context, const char *file, const char *dataset, const char *neighbour,
                 const FileTracer *tracer);
