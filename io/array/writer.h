// Writes boxes of one array from all ranks, and remembers which of them are safely stored, so that
// a later run can go on from there. A Writer comes from its output (output_writer.h).
//
// src/execute and src/synth call it, on the main thread, and it hands the work to the pool. All
// ranks must make a collective call together, and it then fails on all of them or on none.
#pragma once

#include "core/dataset.h"
#include "core/pool.h"
#include "core/view.h"
#include "io/codec/encoded_batch.h"

typedef struct Writer Writer;

// What earlier runs left safely stored. The boxes are disjoint, and the same on all ranks.
typedef struct {
    const Box *boxes;
    int64_t count;
    Losses losses;
} Resumed;

int64_t resumed_voxels(const Resumed *resumed);

// The seconds between two saves that all ranks must pause for.
double writer_collective_period(void);

// The file that holds the voxels while they are written. A scratch array is read back from there.
const char *writer_path(const Writer *writer);

// IO_DIRECT or IO_COLLECTIVE, for the report.
IoMode writer_io(const Writer *writer);

const Resumed *writer_resumed(const Writer *writer);

// Whether earlier runs stored every voxel.
bool writer_was_finished(const Writer *writer);

// Whether blocks go through writer_write_together() in place of writer_start().
bool writer_is_collective(const Writer *writer);

// Collective, before the first block. Says that blocks will have about this extent, and whether
// this rank would have them bypass the page cache. They do if all ranks would, and the file suits
// it.
void writer_bypass_cache(Writer *writer, const int64_t extent[AXES], bool is_wanted);

// Starts to store a dense view on the pool. The view must last until `group` has finished, and in a
// chunked array it must hold whole chunks. The stored bytes are accounted to the group. The call
// may wait for staging memory. Wait for the group after a failure too, as tasks may have started.
bool writer_start(Writer *writer, const View *block, TaskGroup *group, Error *error);

// The same for a block whose chunks are encoded already, as the array's storage demands. The batch
// must not be empty, and its bytes and its list must last until `group` has finished.
bool writer_start_encoded(Writer *writer, const EncodedBatch *batch, TaskGroup *group,
                          Error *error);

// Collective, and returns when the block is written. A rank with nothing to write passes NULL.
bool writer_write_together(Writer *writer, const View *block, TaskGroup *group, Error *error);

// Notes that a block's group has finished without an error. The block is synced and journalled in
// the background, within a second or so. A failure to do that is returned by a later call.
bool writer_record(Writer *writer, const Box *box, const Losses *losses, Error *error);

// Collective, with no write in flight. Syncs and journals all that has been recorded. Call it
// before a stop, and before a scratch array is read, since every node then sees all of it.
bool writer_flush(Writer *writer, Error *error);

// Collective, with no write in flight. It is for scratch arrays, since an output closes its own.
// Accepts NULL, if all ranks pass it.
void writer_close(Writer *writer);
