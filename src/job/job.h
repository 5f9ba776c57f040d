// A job file, parsed and checked as far as that is possible without its inputs. The commands and
// batches call this on the main thread. Nothing here is collective: each rank parses the same text
// for itself.
#pragma once

#include "src/job/functions.h"
#include "src/job/keys.h"
#include "src/job/settings.h"

BEGIN_C_LINKAGE

typedef struct Job Job;

// The text of a job file, terminated, in the arena.
char *job_read(const char *path, Arena *arena, size_t *length, Error *error);

// `name` is what messages call the job file. Each of `sets` is the KEY=VALUE of a --set.
Job *job_parse(const char *name, const char *text, size_t length, const char *const *sets,
               int set_count, StepCheck *step_check, Error *error);
// The same for the job that has no step, and no keys but its two files.
Job *job_of_files(const char *name, const char *input, const char *output, const char *const *sets,
                  int set_count, StepCheck *step_check, Error *error);
// A job needs this before it is run or planned: see functions.h.
bool job_bind_functions(Job *job, const FunctionFinder *finder, Error *error);
// Accepts NULL.
void job_free(Job *job);

// The job's checked tables, with any --set applied.
const Value *job_tree(const Job *job);

const RunSettings *job_run_settings(const Job *job);

// Whether input.file is a pattern or a list, each of whose files gets an output of its own.
bool job_is_batch(const Job *job);

// Whether the steps run on each of several datasets, all of which go to one output.
bool job_is_for_each(const Job *job);

// The job for one of its input files, with {stem} and {parent} filled in. The functions below
// need such a job.
Job *job_for_input(const Job *job, const char *file, Error *error);

// The job as it applies to one of its several datasets. It borrows from `job` and `dataset`, and
// still has the text of the whole job.
Job *job_for_dataset(const Job *job, const char *dataset, Error *error);

const OutputSettings *job_output_settings(const Job *job);

// TOML that runs this job again, with overrides applied.
const char *job_text(const Job *job);

// A hash of all that decides the output file's contents. It ignores [run], comments and the layout
// of the text.
uint64_t job_fingerprint(const Job *job);
// What that would be if the output's format were HDF5.
uint64_t job_fingerprint_as_hdf5(const Job *job);

END_C_LINKAGE
