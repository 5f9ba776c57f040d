// How voxels get into a file. The whole choice is here.
#pragma once

#include "core/dataset.h"
#include "io/file/disk.h"

typedef enum {
    METHOD_WRITTEN,   // pwrite() into the one file.
    METHOD_MAPPED,    // Copied into a shared mapping: pwrite() to one file takes one core.
    METHOD_LOCKED,    // pwrite() under byte-range locks, which keep NFS clients off whole pages.
    METHOD_SPOOLED,   // Chunks only: appended to a file a rank, and gathered at commit.
    METHOD_COLLECTIVE // H5Dwrite() over MPI-IO.
} Method;

typedef struct {
    IoMode io;
    const Storage *storage;
    int64_t bytes; // Of voxels.
    DiskKind disk;
    bool one_node;
    bool continued; // Earlier runs have stored some of it.
} Situation;

Method method_choose(const Situation *situation);
