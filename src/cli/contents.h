// What `volproc info` has found in one file or folder, and the two ways to print that. It is for
// the main thread.
#pragma once

#include "core/dataset.h"
#include "io/array/listing.h"

#include <jansson.h>

// What opening a dataset adds to its entry in the listing.
typedef struct {
    bool was_opened;
    Shape shape;
    int64_t chunk[AXES];
    Axes axes;
    const char *trouble; // Why a job could not read it, or NULL.
} OpenedDataset;

typedef struct {
    const char *path;
    Listing listing;
    OpenedDataset *opened; // One for each entry, in the listing's arena.
} FileContents;

void contents_print(const FileContents *contents);

// NULL when memory runs out.
json_t *contents_json(const FileContents *contents);
