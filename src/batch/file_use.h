// The file_use of a run: which files each of its outputs reads, and which files the run writes.
//
// It is worked out once, before any work, from the job files and the names in their folders. A
// pattern matches the outputs that earlier jobs are yet to make, as well as the files that exist.
// Every check of one output against another rests on it (guards.h), and so does the decision not
// to make an output whose input was not made. What only an open file can tell, such as the sources
// of a virtual dataset, is checked later (inputs.h).
//
// Rank 0 of a run and `volproc plan` use it, on the main thread. It needs neither MPI nor HDF5.
#pragma once

#include "core/pattern.h"
#include "src/batch/request.h"
#include "src/job/job.h"

typedef enum { WRITE_OUTPUT, WRITE_PREVIEW, WRITE_REPORT } WriteKind;

enum { NO_PRODUCT = -1 };

// A file that the run writes. A *place* is a path in the one spelling of path_canonical().
typedef struct {
    const char *path, *place;
    WriteKind kind;
    int64_t product; // The report has NO_PRODUCT.
    bool is_kept;    // The file exists, and --skip-existing will leave it as it is.
} Write;

// The files behind one `file` key of a job: one file, or all the matches of a join.
typedef struct {
    const char *name;    // The key's value, with placeholders filled in.
    bool is_joined;      // The name may be a pattern.
    const char **places; // Of the files.
    size_t place_count;
    const Write **writes; // Those of the files that this run writes.
    size_t write_count;
} Read;

// One output that the run is to make: that of one job for one of its inputs.
typedef struct {
    int job;
    const char *input, *output;
    Read **reads; // The first is input.file.
    int read_count;
} Product;

// Starts zeroed.
typedef struct {
    Job *const *jobs;
    Product *products; // Of all shards, in the order of the job files and then of the inputs.
    int64_t product_count;
    Write *writes; // In the order of strcmp() on their places.
    size_t write_count;
    size_t product_capacity, write_capacity;
    Arena arena;
} FileUse;

// `jobs` has one for each of the request's job files, and must outlive the file_use. Refuses a
// batch with no match, and whatever the guards refuse. Free the file_use after a failure too.
bool file_use_make(Job *const *jobs, const Request *request, FileUse *file_use, Error *error);
void file_use_free(FileUse *file_use);

// The output of an earlier job that `product` reads and that was not made, or NULL if there is
// none. `is_unmade` has a flag for each product.
const char *file_use_find_unmade(const FileUse *file_use, int64_t product, const bool *is_unmade);

static inline int64_t product_shard(int64_t product, const Request *request) {
    return product % request->shard_count;
}
