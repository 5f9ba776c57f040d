// Reads boxes of one dataset, or of several joined, whatever their format. The passes of a job,
// previews and `volproc info` use it. No call is collective, and all are for the main thread.
#pragma once

#include "core/dataset.h"
#include "core/memory.h"
#include "core/view.h"
#include "core/warnings.h"
#include "core/workers.h"
#include "io/array/chunk_list.h"
#include "io/array/read_context.h"

typedef struct Reader Reader;

typedef struct {
    DatasetName name;
    // A file that cannot describe itself, such as a scratch file, comes with its format, shape and
    // type. For any other file these stay zeroed.
    const Format *format;
    Shape shape;
    DType type;
} ReadRequest;

// Refuses whatever could not be read in full: a type, a missing filter, a missing virtual source.
Reader *reader_open(ReadContext *context, const ReadRequest *request, Warnings *warnings,
                    Error *error);

// Whether any of the files has something under the dataset's name, whether or not it can be read.
// A failure to find out sets the error.
bool reader_finds(ReadContext *context, const DatasetName *name, Error *error);

// No read may be in flight. Accepts NULL.
void reader_close(Reader *reader);

// Closes the reader's files until they are next read. A format's library then frees what it has
// cached of them.
void reader_close_files(Reader *reader);

const DatasetInfo *reader_info(const Reader *reader);

// Says whether later reads may take long runs straight from the disk, where they are not in the
// page cache already. At first they may not.
void reader_bypass_cache(Reader *reader, bool is_wanted);

// Starts to fill a dense view of the dataset's type, or part of one; it is full once `group` has
// finished. The call may itself wait for staging memory or for a format's library. Stored bytes are
// accounted to the group. Tasks may be in flight after a failure too. A mosaic also fills a view of
// float32 or float64, and then rounds nothing to its own type.
bool reader_start(Reader *reader, const View *into, const Workers *workers, TaskGroup *group,
                  Error *error);

// Reads nothing, but adds the chunks behind `into` to a list, or finds the list unusable. `into` is
// the view that reader_start() would be given, and lies within that of the list's batch.
bool reader_list_chunks(Reader *reader, const View *into, ChunkList *list, Error *error);

// Fills a view as reader_start() does, on a thread of its own, and has finished when it returns.
bool reader_read(Reader *reader, const View *into, Error *error);

// Reads all of a small dataset as float64, and has finished when it returns.
bool reader_load(Reader *reader, double *values, Error *error);

// Whether `path` is, under any name, one of the files behind the dataset. A failure to find
// out sets the error.
bool reader_uses_file(const Reader *reader, const char *path, Error *error);

// Fails if a file behind the dataset has changed since it was opened.
bool reader_check_unchanged(const Reader *reader, Error *error);

// Evicts the dataset's files from this node's page cache.
bool reader_drop_cache(const Reader *reader, Error *error);

// The text of the job that made an output, in the arena. A batch asks when it must tell its own
// finished work from another file of the same name. Gives NULL if the file is not an output that
// holds this dataset, and also after a failure to read it, which sets the error.
const char *provenance_read_job(ReadContext *context, const char *file, const char *dataset,
                                Arena *arena, Error *error);
