// Chooses how ranks get an array's bytes into its file, which depends on the file system, the
// number of nodes and the user's output.io. Rank 0 decides as it prepares the array.
#pragma once

#include "core/dataset.h"
#include "io/file/disk.h"

typedef enum {
    // All ranks pwrite() into the one file.
    WRITE_PLAIN,
    // They copy into a shared mapping of it. All cores can do that at once, whereas the kernel lets
    // only one pwrite() to a file run at a time.
    WRITE_MAPPED,
    // They send long runs straight to the disk with O_DIRECT, and pwrite() the rest. It takes the
    // place of WRITE_MAPPED once the blocks are known to suit it: see writer_bypass_cache().
    WRITE_UNCACHED,
    // They pwrite() under byte-range locks. An NFS client sends whole pages, and without a lock it
    // would overwrite what another client has put in the same page.
    WRITE_LOCKED,
    // For chunks only: each rank claims ranges of the one file, and fills them (see extents.h).
    WRITE_EXTENTS,
    // For chunks only: each rank appends to a file of its own, its spool, and the spools are copied
    // into the array's file at the end.
    WRITE_SPOOLED,
    // All ranks write together, through the format's own library.
    WRITE_COLLECTIVE
} WriteMethod;

typedef struct {
    IoMode io;
    bool chunked;
    bool may_be_collective; // The format can write such an array collectively.
    int64_t bytes;          // Of all voxels.
    DiskKind disk;
    bool one_node;
    bool continued; // Earlier runs have stored some of the array.
} WriteConditions;

WriteMethod write_method_choose(const WriteConditions *conditions);

// The same for an array in many files, where `bytes` are one file's. Only slices can have several
// writers, and only a large shard gains by being mapped.
WriteMethod write_method_for_many_files(const WriteConditions *conditions, bool sharded);
