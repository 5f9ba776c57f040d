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
    const Format *format; // Of every file, or NULL if each is to be recognised.
    StatedLayout stated;
    Arena arena; // What is allocated here lasts until the reader is closed.
    const InputFile *newest_file;
    Source *newest_source;
    // A hash of each dataset's name and each file's size and time, in the order of adding. Partial
    // outputs store it, so that order must not change.
    uint64_t fingerprint;
    bool has_warned_of_writer;       // It has warned of a file whose writer may not have finished.
    const struct FileTracer *tracer; // Set only by trace_files(). See io/array/trace.h.
} Catalog;

static inline const Format *catalog_find_format(const Catalog *catalog, const char *path,
                                                Error *error) {
    return catalog->format ? catalog->format : catalog->context->find_format(path, error);
}

// Whether there is a file at `path`. A format asks this when one file names another, so that a
// trace also finds the files that the run is yet to write.
bool catalog_has_path(const Catalog *catalog, const char *path);

// Whether a format is to go on to its next file without opening this one. That is so only during a
// trace, for a file that the run will write, and for a missing one, whose path is empty.
bool catalog_passes_over(const Catalog *catalog, const char *path);

// Adds a file, or finds it among those added lately. A file that is new becomes `newest_file`.
const InputFile *catalog_add_file(Catalog *catalog, const char *path, Error *error);

// The same for a file whose status has been taken already.
const InputFile *catalog_add_seen_file(Catalog *catalog, const char *path,
                                       const struct stat *status, Error *error);

// Adds a source with no names and no format, to become a join.
Source *catalog_add_source(Catalog *catalog, Error *error);

// Adds a source that has only its names, for its format to probe.
Source *catalog_add_dataset(Catalog *catalog, const Format *format, const char *path,
                            const char *dataset, Error *error);

// Closes every source, and frees the catalog's memory.
void catalog_close(Catalog *catalog);
