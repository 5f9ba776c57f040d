// The description of an output that is to be written: its format, its arrays and the metadata to
// carry into it. It is plain data, which src/ fills in from a job and which means the same for
// every format. Whatever it points to must outlive the writer that it is given to.
#pragma once

#include "core/dataset.h"
#include "core/lineage.h"
#include "core/path.h"
#include "core/used_range.h"
#include "io/array/format.h"
#include "io/codec/encoder.h"

// A 1D dataset of the input that runs along one of its axes, such as the angles of a scan. The
// output gets the entries that belong to the indices that the steps have kept.
typedef struct {
    const char *dataset;
    int input_axis; // 0 to 5.
} Follower;

// What an array inherits from the input that it was made of.
typedef struct {
    const DatasetInfo *input;
    const Lineage *lineage;    // How the steps have changed the meaning of axes and values.
    bool keeps_labels;         // The array has the input's bool or enum type.
    bool keeps_other_sign;     // It stores its integers in the other sign, as the input does.
    bool has_stated_axes;      // The job gives names, sizes or a unit, in place of the file's.
    const char *const *copies; // The paths in output.copy, which are carried over unchanged.
    int copy_count;
    const Follower *followers; // From output.follow.
    int follower_count;
    const char *job_text;    // Stored with the array, as a record of how it was made.
    const double *missing;   // The value that marks a missing voxel, or NULL.
    const UsedRange *ranges; // All are known by the time of the commit.
} MetadataSpec;

typedef struct {
    const char *dataset; // The array's name within the output.
    Shape shape;
    DType type;
    // For a format that fixes an order, the steps have ended with a move into that order, and each
    // name is one of that order's letters.
    Axes axes;
    Storage storage;
    const MetadataSpec *metadata; // NULL where there is none to carry.
} ArraySpec;

// The type that the file gives the array. It has the bits of the array's own.
DType array_stored_type(const ArraySpec *array);

// The sizes of all voxels and of one whole chunk, before any encoding.
int64_t array_bytes(const ArraySpec *array);
int64_t array_chunk_bytes(const ArraySpec *array);

// A contiguous array has no chunks.
int64_t array_chunk_count(const ArraySpec *array);

// Chunks are numbered in C order. Their boxes are cut short at the array's edge.
Box array_chunk_box(const ArraySpec *array, int64_t number);
int64_t array_chunk_number(const ArraySpec *array, const Box *chunk);

Encoding array_encoding(const ArraySpec *array);

// Where an output is the folder `root`, the folder of an array's files: the one that its `dataset`
// names in there, or else the root itself.
Path array_folder(const ArraySpec *array, const char *root);

typedef struct {
    const Format *format;
    const char *file;       // The name of the finished file or folder.
    const char *slice_name; // In a folder of slices, their name (core/numbered_name.h), or NULL.
    const ArraySpec *arrays;
    int array_count;
    IoMode io;
    // For MPI-IO: key, value, key, value... Each must have a length that MPI accepts, which is
    // checked as the job is read.
    const char *const *hints;
    int hint_count; // The number of pairs.
    bool overwrite;
    const char *scratch_folder; // NULL puts scratch files beside the output.
    // A partial output is continued only if both of these are what they were when it was begun.
    uint64_t job_fingerprint, input_fingerprint;
    uint64_t hdf5_job_fingerprint; // See ClaimSpec.
    // If it is not NULL, rank 0 calls this when the output is whole but may still lack its name.
    // The file or folder at `path` keeps its size and time when it gets that name.
    void (*once_whole)(void *user, const char *path);
    void *user;
} OutputSpec;
