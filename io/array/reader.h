// Reads boxes of one dataset, or of several joined. No call is collective, and all are for the
// main thread.
#pragma once

#include "core/dataset.h"
#include "core/view.h"
#include "core/warnings.h"
#include "io/workers.h"

typedef struct Reader Reader;

// Refuses whatever could not be read in full: a type, a missing filter, a missing virtual source.
Reader *reader_open(const DatasetName *name, Warnings *warnings, Error *error);

// A file of bare voxels in C order, such as a scratch file.
Reader *reader_open_raw(const char *path, const Shape *shape, DType type, Error *error);

// No read may be in flight. Accepts NULL.
void reader_close(Reader *reader);

const DatasetInfo *reader_info(const Reader *reader);

// Starts to fill a dense view of the dataset's type, or part of one; it is full once `group` has
// finished. The call may itself wait for staging memory or for HDF5. Stored bytes are accounted to
// the group. Tasks may be in flight after a failure too.
bool reader_start(Reader *reader, const View *into, const Workers *workers, TaskGroup *group,
                  Error *error);

// Call it once a group has finished, before its voxels are trusted. Fails if a file changed while
// any reader was reading it.
bool readers_check_recent(Error *error);

// All of a small dataset as float64, at once.
bool reader_load(Reader *reader, double *values, Error *error);

// Whether `path` is, under any name, one of the files behind the dataset. A failure to find
// out sets the error.
bool reader_uses_file(const Reader *reader, const char *path, Error *error);

// Fails if a file behind the dataset has changed since it was opened.
bool reader_check_unchanged(const Reader *reader, Error *error);

// Evicts the dataset's files from this node's page cache.
bool reader_drop_cache(const Reader *reader, Error *error);
