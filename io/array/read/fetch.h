// Fetches a source's stored bytes for one task, on a worker. The source's own file is open already,
// in the cache. The task opens any other file for itself, one at a time, so a source may keep its
// bytes in any number of files.
#pragma once

#include "io/array/read/source.h"

// Starts with only its source set, and the alignment if its route has one (see route.h).
typedef struct {
    const Source *source;
    DiskAlignment alignment;
    const InputFile *other_file; // NULL while none is open.
    int other_descriptor;
} Fetcher;

bool fetcher_read(Fetcher *fetcher, const InputFile *file, void *data, int64_t bytes,
                  int64_t offset, Error *error);

// Call it after a failure too. It fails if the file that it closes has changed.
bool fetcher_close(Fetcher *fetcher, Error *error);
