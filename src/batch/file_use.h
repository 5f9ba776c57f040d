// The table of the files that a run uses: which ones each of its outputs reads, and which ones the
// run writes. survey.h fills it before any work. guards.h checks it for collisions, and a batch
// consults it so as not to make an output whose input was not made. Only rank 0 of a run and
// `volproc plan` have one, and they use it on the main thread.
//
// A *place* is a path in the one spelling that path_canonical() gives, so two paths that lead to
// one name in one folder have equal places. A folder stands for all that lies in it, so two places
// *overlap* if they are equal or if one lies within the other.
#pragma once

#include "core/pattern.h"
#include "src/batch/request.h"
#include "src/job/sources.h"

typedef enum { WRITE_OUTPUT, WRITE_PREVIEW, WRITE_REPORT } WriteKind;

enum { NO_OUTPUT = -1 };

// A file or a folder that the run writes.
typedef struct {
    const char *path, *place;
    WriteKind kind;
    int64_t output_number; // The planned output that it belongs to. The report has NO_OUTPUT.
    bool exists;
    bool is_kept; // It exists, and --skip-existing will leave it as it is.
    bool is_folder;
    const char *slice_name; // For a folder of slices, as in OutputSettings. Otherwise NULL.
} FileWrite;

// A write that overlaps something that is read.
typedef struct Overlap {
    const FileWrite *write;
    const char *path; // What is read there.
    enum {
        OVERLAP_NAMED,  // The job names that very file or folder, or matches it.
        OVERLAP_HIDDEN, // The job reaches that very file through another, which it names.
        OVERLAP_NESTED, // One of the two lies within the other.
    } kind;
    struct Overlap *next;
} Overlap;

// The files behind one dataset of a job: one file, or all the matches of a join.
typedef struct {
    NamedData name; // With placeholders filled in.
    const char **files, **places;
    size_t file_count;
    Overlap *overlaps, *last_overlap;
    bool has_been_compared; // Outputs share a read, but its overlaps are looked for only once.
} FileRead;

// One output that the run is to make: that of one job for one of its inputs.
typedef struct {
    int job; // Its index among the job files.
    const char *input, *file;
    FileRead **reads; // In the order of sources_list_files(), so the input comes first.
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

// The write to a folder that holds this place at any depth, or NULL if there is none.
const FileWrite *file_use_find_write_around(const FileUse *file_use, const char *place);

// A file that the output `number` reads and that an earlier job failed to make, or NULL if there
// is none. `is_unmade` has a flag for each planned output.
const char *file_use_find_unmade(const FileUse *file_use, int64_t number, const bool *is_unmade);

// Outputs are dealt to the shards in turn.
static inline int64_t shard_of_output(int64_t number, const Request *request) {
    return number % request->shard_count;
}
