// The files behind an input: finding them, and knowing whether they have changed.
#pragma once

#include "core/memory.h"
#include "core/warnings.h"

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

// As it was when the input was opened.
typedef struct InputFile {
    const struct InputFile *older;
    const char *path;
    int64_t size; // Negative for a scratch file, which may change.
    struct timespec modified;
    dev_t device;
    ino_t inode;
} InputFile;

// All that one reader has found. Starts zeroed.
typedef struct {
    Arena arena;
    Warnings *warnings;
    const InputFile *newest_file;
    struct Source *newest_source;
    uint64_t fingerprint;
    bool heeds_locks;
    bool has_open_file; // It has warned of a file that is marked as open for writing.
} Catalog;

// Adds a file to the catalog and its fingerprint. Refuses one that another program is writing,
// and warns of one whose writer may not have finished.
const InputFile *catalog_add_file(Catalog *catalog, const char *path, Error *error);

// Where the file is that `holder` refers to as `name`. `variable` is the environment variable with
// HDF5's search folders for this kind of reference. Gives "" if it is nowhere, and NULL on failure.
const char *catalog_locate(Catalog *catalog, const char *holder, const char *name,
                           const char *variable, Error *error);

bool file_has_path(const InputFile *file, const char *path, Error *error);

// Any thread may call it. It looks at the descriptor, or at the path if that is negative.
bool file_check_unchanged(const InputFile *file, int descriptor, Error *error);

bool file_drop_cache(const InputFile *file, Error *error);
