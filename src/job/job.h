// A job file, parsed and checked as far as that is possible without its inputs.
#pragma once

#include "core/dataset.h"
#include "core/memory.h"

BEGIN_C_LINKAGE

typedef struct Job Job;

typedef enum { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU } BackendChoice;

// The [run] table. Zero means a rank's share of what the machine has.
typedef struct {
    BackendChoice backend;
    int threads;
    int64_t host_memory, device_memory;
    bool drops_cache;
    const char *scratch; // A folder, or NULL for the output's.
} RunSettings;

typedef struct {
    const char *dataset;
    int64_t axis; // The user's axis, as written.
} FollowSetting;

// The parts of [output] that do not depend on the input's shape or type.
typedef struct {
    const char *file;
    const char *dataset;   // NULL: the input's path.
    const char *preview;   // May be NULL.
    const double *missing; // What NaN is written as. May be NULL.
    IoMode io;
    const char *const *hints; // For MPI-IO: key, value, key, value...
    int hint_count;           // Of pairs.
    const char *const *copies;
    int copy_count;
    const FollowSetting *follows;
    int follow_count;
} OutputSettings;

// The text of a job file, terminated, in the arena.
char *job_read(const char *path, Arena *arena, size_t *length, Error *error);

// `name` stands in messages. Each of `sets` is the KEY=VALUE of a --set.
Job *job_parse(const char *name, const char *text, size_t length, const char *const *sets,
               int set_count, Error *error);
// Accepts NULL.
void job_free(Job *job);

const RunSettings *job_run_settings(const Job *job);

// Whether input.file is a pattern that gives one output a match.
bool job_is_batch(const Job *job);

// The job for one of its input files, with {stem} and {parent} filled in. The rest is for such a
// job.
Job *job_for_input(const Job *job, const char *file, Error *error);

const OutputSettings *job_output_settings(const Job *job);

// TOML that runs this job again, with overrides applied.
const char *job_text(const Job *job);

// Covers all that decides the output file's contents, and not [run], layout of the text or
// comments.
uint64_t job_fingerprint(const Job *job);

END_C_LINKAGE
