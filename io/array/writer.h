// Writes boxes of one array from all ranks, and remembers which of them are safely stored.
// All calls are for the main thread. A collective call fails on all ranks or on none.
#pragma once

#include "core/view.h"
#include "io/formats/hdf5/metadata/metadata.h"
#include "io/workers.h"
#include "parallel/ranks.h"

typedef struct Writer Writer;

// What it points to must outlive the writer.
typedef struct {
    const char *file;
    const char *dataset;
    Shape shape;
    DType type;
    Storage storage;
    IoMode io;
    const char *const *hints; // For MPI-IO: key, value, key, value...
    int hint_count;           // Of pairs.
    bool overwrite;
    const char *scratch_folder; // NULL: beside the output.
    // A partial output is continued only if both are what they were.
    uint64_t job_fingerprint, input_fingerprint;
    const MetadataSpec *metadata; // NULL: none.
} WriterSpec;

// What earlier runs left safely stored. The boxes are disjoint, and the same on all ranks.
typedef struct {
    const Box *boxes;
    int64_t count;
    Losses losses;
} Resumed;

int64_t resumed_voxels(const Resumed *resumed);

// Collective. Locks the output, then creates its partial form or takes up an earlier run's.
// Disk space may go on being allocated in the background.
Writer *writer_open(const WriterSpec *spec, const Ranks *ranks, const Workers *workers,
                    Warnings *warnings, Error *error);

// Whether a run has begun an output of this name, and not seen it to the end.
bool writer_has_pieces(const char *file);

// Seconds between saves that all ranks must stop for.
double writer_collective_period(void);

// Collective. A scratch file of bare voxels in C order that belongs to `output`: it is taken up
// again under the same number, and removed when the output is committed or discarded.
// Close it before the output.
Writer *writer_open_scratch(Writer *output, int number, const Shape *shape, DType type,
                            Error *error);

// The file that holds the voxels until commit: for reader_open_raw() on a scratch file.
const char *writer_path(const Writer *writer);

// IO_DIRECT or IO_COLLECTIVE, for the report.
IoMode writer_io(const Writer *writer);

const Resumed *writer_resumed(const Writer *writer);

// Whether blocks go through writer_write_together() in place of writer_start().
bool writer_is_collective(const Writer *writer);

// Starts to store a dense view, which must hold whole chunks where there are any and must last
// until `group` has finished. Stored bytes are accounted to the group. The call may wait for
// staging memory. Tasks may be in flight after a failure too.
bool writer_start(Writer *writer, const View *block, TaskGroup *group, Error *error);

// Collective, and blocks until done. A rank with nothing to write passes NULL.
bool writer_write_together(Writer *writer, const View *block, TaskGroup *group, Error *error);

// Notes that a block's group finished well. It is synced and journalled in the background, within
// a second or so; a failure to do that is returned by a later call.
bool writer_record(Writer *writer, const Box *box, const Losses *losses, Error *error);

// Collective, with no write in flight. Syncs and journals all that is recorded: before a stop, and
// before a scratch file is read, which every node then sees whole.
bool writer_flush(Writer *writer, Error *error);

// A few bytes that a later run of the same job finds again, such as a finished pass's statistics.
// All three are collective, and rank 0's bytes count. A note replaces the last one whole or not at
// all, and one that is absent has a size of 0.
bool writer_note_size(const Writer *output, int number, size_t *size, Error *error);
bool writer_save_note(Writer *output, int number, const void *note, size_t size, Error *error);
bool writer_load_note(Writer *output, int number, void *note, size_t size, bool *found,
                      Error *error);

// Collective, once every voxel is recorded. Finishes and syncs the file, gives it its name, and
// removes the partial pieces. Adds the stored bytes that this rank moved to do so. `losses` are
// the whole output's, for a run that finds this one killed after the rename.
bool writer_commit(Writer *output, const Losses *losses, int64_t *bytes_read,
                   int64_t *bytes_written, Error *error);

// Collective, with no write in flight. An output that was not committed stays for the next run,
// unless it holds nothing that could be continued. Accepts NULL on all ranks.
void writer_close(Writer *writer);
