// What jobs, plans and files say to each other about datasets, free of HDF5.
#pragma once

#include "core/box.h"
#include "core/dtype.h"

typedef enum { JOIN_NONE, JOIN_STACK, JOIN_CONCATENATE } Join;

// With a join, both names may be patterns.
typedef struct {
    const char *file;
    const char *dataset; // NULL picks the file's one candidate or its NeXus default.
    Join join;
} DatasetName;

typedef enum { LABEL_NONE, LABEL_BOOL, LABEL_ENUM } LabelKind;

// One of the datasets of a join.
typedef struct Member {
    const char *file, *dataset;
    int64_t length; // Along the joined axis.
    const struct Member *next;
} Member;

// The strings and members belong to the reader.
typedef struct {
    const char *file; // Of a join, the first member.
    const char *dataset;
    Join join;
    const Member *members; // NULL without a join.
    Shape shape;
    DType type;
    LabelKind label;
    // Touching one voxel of a chunk costs all of it. All 1 where storage is contiguous.
    int64_t chunk[AXES];
    bool filtered;
    int64_t stored_bytes;
    int64_t staging_bytes; // Held while one chunk is decoded.
    uint64_t fingerprint;  // Changes when any file behind the dataset does; equal on all nodes.
} DatasetInfo;

typedef enum { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD } Compression;
#define COMPRESSION_NAMES "none", "gzip", "zstd"

// How an output is stored. It follows from the job alone, never from ranks or budgets.
typedef struct {
    bool chunked;
    int64_t chunk[AXES]; // All 1 unless chunked; never longer than the dataset.
    Compression compression;
    int level;
    bool shuffle;
} Storage;

typedef enum { IO_AUTO, IO_DIRECT, IO_COLLECTIVE } IoMode;
#define IO_NAMES "auto", "direct", "collective"

// Voxels that did not survive conversion to the output type. Infinities count as non-finite only.
typedef struct {
    int64_t saturated;
    int64_t non_finite;
} Losses;
