// Descriptions of datasets, in the terms that jobs, the planner, readers and writers all share.
// They name nothing of any file format, so the planner can use them without depending on io/.
#pragma once

#include "core/axes.h"
#include "core/dtype.h"

// How several datasets become one: along a new first axis, along their own first axis, or as tiles
// that are placed on a canvas.
typedef enum { JOIN_NONE, JOIN_STACK, JOIN_CONCATENATE, JOIN_MOSAIC } Join;

// What a mosaic has where its tiles overlap.
typedef enum { BLEND_LINEAR, BLEND_MEAN, BLEND_MAX, BLEND_LAST } Blend;

// What a job says about the tiles of a mosaic.
typedef struct {
    const char *table;       // The file of their positions, or NULL if the job lists them.
    const double *positions; // A row for each tile, with a column for each of the last axes.
    int64_t rows;
    int columns;
    Blend blend;
    double missing; // The mark of voxels that must not be blended as numbers, or NaN.
} Placing;

// What a job says that a dataset's bits mean. It starts zeroed, which leaves that to the file.
typedef struct {
    bool has_type;
    DType type; // As wide as the type that the file gives.
    // The rest is only for a file of bare voxels, which a shape with at least one axis marks it as.
    Shape shape;
    bool is_big_endian;
    int64_t offset; // The bytes before the first voxel.
} StatedLayout;

// Where a job says that a dataset is. With a join, both names may be patterns.
typedef struct {
    const char *file;
    const char *dataset; // NULL picks the file's one candidate or its NeXus default.
    Join join;
    // Where the job lists several files or patterns, all of them, and `file` is the first.
    // Otherwise the count is zero.
    const char *const *listed;
    int listed_count;
    StatedLayout stated;
    Placing placing; // Only for JOIN_MOSAIC.
} DatasetName;

static inline int dataset_file_count(const DatasetName *name) {
    return name->listed_count > 0 ? name->listed_count : 1;
}

static inline const char *dataset_file(const DatasetName *name, int place) {
    return name->listed_count > 0 ? name->listed[place] : name->file;
}

// Whether a dataset's integers stand for labels, and not for amounts.
typedef enum { LABEL_NONE, LABEL_BOOL, LABEL_ENUM } LabelKind;

// One of the datasets of a join.
typedef struct Member {
    const char *file, *dataset;
    int64_t length; // Along the joined axis.
    const struct Member *next;
} Member;

// What a reader has found out about its dataset. The strings and members belong to the reader.
typedef struct {
    const char *file; // For a join, these two name the first member.
    const char *dataset;
    const char *format; // The name of that file's format, such as "hdf5".
    Join join;
    const Member *members;       // NULL without a join.
    const struct Mosaic *mosaic; // NULL unless the join is one. See core/mosaic.h.
    Shape shape;
    DType type;
    DType stored_type;   // It differs from `type` if the job states that, or for the next reason.
    bool has_other_sign; // The file says that its integers mean `type` (see core/sign.h).
    bool is_padded;      // The file stores more than `shape`, which is not part of the array.
    LabelKind label;
    Axes axes;           // As far as the file tells.
    const char *heading; // The line of text above a table's rows. NULL for other formats.
    // The file of the first member of a join whose axes have other names or sizes than those before
    // it, or NULL.
    const char *odd_member;
    // Reading one voxel of a chunk costs as much as reading all. All 1 for contiguous storage.
    int64_t chunk[AXES];
    bool filtered; // The chunks must be decoded.
    // Their codecs in a device's terms (kernels/codec/coding.h), or NULL if those cannot describe
    // them. Some chunks may still turn out to be stored in another way.
    const struct ChunkCoding *coding;
    int64_t stored_bytes;
    int64_t staging_bytes; // The memory that decoding one chunk takes.
    uint64_t fingerprint;  // Changes when any file behind the dataset does; equal on all nodes.
} DatasetInfo;

typedef enum {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
    COMPRESSION_BITSHUFFLE_LZ4
} Compression;
#define COMPRESSION_NAMES "none", "gzip", "zstd", "bitshuffle-lz4"

// Whether a level and a byte shuffle apply. Bitshuffle-LZ4 has one level, and a shuffle of its own.
static inline bool compression_has_options(Compression compression) {
    return compression == COMPRESSION_GZIP || compression == COMPRESSION_ZSTD;
}

// What surrounds a chunk's compressed bytes.
typedef enum {
    FRAMING_USUAL, // As in HDF5's filters and in TIFF: zlib's wrapper for gzip, and none for zstd.
    FRAMING_GZIP,  // Only with gzip: the gzip program's wrapper (RFC 1952), which Zarr 3 calls for.
    FRAMING_BLOSC  // Only with zstd: a Blosc 1 buffer. Any shuffle is then Blosc's own.
} Framing;

// How an output is stored. It follows from the job alone, never from ranks or budgets.
typedef struct {
    bool chunked;
    int64_t chunk[AXES]; // All 1 unless chunked; never longer than the dataset.
    Compression compression;
    int level;
    bool shuffle;
    Framing framing;
    // TIFF's predictor 2: each voxel of a chunk's row is stored less the one before it. It is only
    // for compressed integers, and never goes with a shuffle.
    bool predictor;
    // Where the array lies in many files, the lengths of the box that each holds: a chunk, a shard
    // of whole chunks, or a slice. They are all 0 where it lies in one file.
    int64_t per_file[AXES];
    bool sharded; // Each file has chunks in any order and their index, as a slice in strips does.
    int zarr_version; // 2 or 3, and 0 in other formats.
} Storage;

// The values of output.io.
typedef enum { IO_AUTO, IO_DIRECT, IO_COLLECTIVE } IoMode;
#define IO_NAMES "auto", "direct", "collective"

// Counts of the voxels that did not survive conversion to the output type. An infinity counts as
// non-finite, and not as saturated too.
typedef struct {
    int64_t saturated;
    int64_t non_finite;
} Losses;
