// Finds what one file or folder holds, for `volproc info` and volproc_info(). It is for
// the main thread.
#pragma once

#include "core/dataset.h"
#include "core/warnings.h"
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

// Fills in all but the path. Unless it `opens_all`, it leaves plain lists of numbers unopened. Free
// the listing after a failure too.
bool contents_find(ReadContext *reading, FileContents *contents, bool opens_all, Warnings *warnings,
                   Error *error);

// NULL when memory runs out.
json_t *contents_json(const FileContents *contents);
