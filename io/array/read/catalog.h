// All that one reader has found: its sources, the files behind them, and a fingerprint of both.
// Formats add to it while they probe, on the main thread.
#pragma once

#include "core/memory.h"
#include "core/warnings.h"
#include "io/array/read/source.h"
#include "io/array/read_context.h"

typedef struct Catalog {
    ReadContext *context;
    Warnings *warnings;
    Arena arena; // What is allocated here lasts until the reader is closed.
    const InputFile *newest_file;
    Source *newest_source;
    // A hash of each dataset's name and each file's size and time, in the order of adding. Partial
    // outputs store it, so that order must not change.
    uint64_t fingerprint;
    bool has_warned_of_writer; // It has warned of a file whose writer may not have finished.
} Catalog;

// Adds a file, or finds it among those added lately. A file that is new becomes `newest_file`.
const InputFile *catalog_add_file(Catalog *catalog, const char *path, Error *error);

// Adds a source with no names and no format, to become a join.
Source *catalog_add_source(Catalog *catalog, Error *error);

// Adds a source that has only its names, for its format to probe.
Source *catalog_add_dataset(Catalog *catalog, const Format *format, const char *path,
                            const char *dataset, Error *error);

// Closes every source, and frees the catalog's memory.
void catalog_close(Catalog *catalog);
