// The table of the files that a run uses: which ones each of its outputs reads, and which ones the
// run writes. survey.h fills it before any work. guards.h checks it for collisions, and a batch
// consults it so as not to make an output whose input was not made. Only rank 0 of a run and
// `volproc plan` have one, and they use it on the main thread.
//
// A *place* is a path in the one spelling that path_canonical() gives, so two paths that lead to
// one name in one folder have equal places.
#pragma once

#include "core/pattern.h"
#include "src/batch/request.h"
#include "src/job/job.h"

typedef enum { WRITE_OUTPUT, WRITE_PREVIEW, WRITE_REPORT } WriteKind;

enum { NO_OUTPUT = -1 };

// A file that the run writes.
typedef struct {
    const char *path, *place;
    WriteKind kind;
    int64_t output_number; // The planned output that it belongs to. The report has NO_OUTPUT.
    bool is_kept;          // The file exists, and --skip-existing will leave it as it is.
} FileWrite;

// The files behind one `file` key of a job: one file, or all the matches of a join.
typedef struct {
    const char *name;    // The key's value, with placeholders filled in.
    bool is_joined;      // The name may be a pattern.
    const char **places; // One for each of the files.
    size_t place_count;
    const FileWrite **writes; // Those of the files that this run writes.
    size_t write_count;
} FileRead;

// One output that the run is to make: that of one job for one of its inputs.
typedef struct {
    int job; // Its index among the job files.
    const char *input, *file;
    FileRead **reads; // The first is input.file, and the rest are operands and sources.
    int read_count;
} PlannedOutput;

typedef struct {
    Job *const *jobs;
    PlannedOutput *outputs; // Of all shards, in the order of the job files and then of the inputs.
    int64_t output_count;
    FileWrite *writes; // In the order of strcmp() on their places.
    size_t write_count;
    size_t output_capacity, write_capacity;
    Arena arena;
} FileUse;

void file_use_free(FileUse *file_use);

// The index of the first write whose place does not sort before `text`.
size_t file_use_first_write_from(const FileUse *file_use, const char *text);

// The write to a place, or NULL if there is none.
const FileWrite *file_use_find_write(const FileUse *file_use, const char *place);

// A file that the output `number` reads and that an earlier job failed to make, or NULL if there
// is none. `is_unmade` has a flag for each planned output.
const char *file_use_find_unmade(const FileUse *file_use, int64_t number, const bool *is_unmade);

// Outputs are dealt to the shards in turn.
static inline int64_t shard_of_output(int64_t number, const Request *request) {
    return number % request->shard_count;
}
