// The inside of a Writer, and the calls with which its output opens and finishes it. Only the files
// in this folder include it. All calls are for the main thread.
#pragma once

#include "io/array/write/assembly.h"
#include "io/array/writer.h"
#include "io/file/allocator.h"

struct Writer {
    PartialArray array;
    Resumed resumed;
    Box *resumed_boxes;      // The memory behind resumed.boxes.
    int64_t recorded_voxels; // By this rank, in this run.
    bool is_writing;         // On all ranks, what is recorded can still be synced and journalled.
    atomic_llong own_end;    // What array.end points to, if no other rank appends to the same file.
    Allocator allocator;

    // Where ranks write together, through the format's library.
    void *session;
    double synced_at;
};

// Collective. An output's array comes with its setup, and a scratch array is prepared here.
Writer *writer_open(const PartialArray *array, Error *error);

// Collective. Checks that every voxel has been stored, by this run or an earlier one.
bool writer_check_complete(const Writer *writer, Error *error);

// Collective, for a complete array that is not the output's last. Journals all of it, and leaves
// nothing to do that needs its writer.
bool writer_leave(Writer *writer, AssemblyResult *result, Error *error);

// Collective, for the output's last array. Leaves the whole output finished and synced.
bool writer_finish(Writer *writer, AssemblyResult *result, Error *error);

// Collective, once all ranks have synced their writes. A node may hold pages of the file from
// before other nodes filled them, and this makes it forget them. The files of a spread array
// need none of that: no rank keeps one open, so whoever opens it next sees what has changed.
bool writer_refresh_nodes(const Writer *writer, Error *error);
