// Opens the datasets that a job names, and lowers the job over them.
#pragma once

#include "core/pattern.h"
#include "io/array/reader.h"
#include "src/steps/build.h"

typedef struct {
    Graph graph;
    ReadContext *reading;
    Reader **readers; // One for each of the graph's datasets.
    size_t reader_count, reader_capacity;
    Warnings *warnings;
} Inputs;

// For a job from job_for_input(). Close them after a failure too.
bool inputs_open(ReadContext *reading, const Job *job, Inputs *inputs, Warnings *warnings,
                 Error *error);
void inputs_close(Inputs *inputs);

uint64_t inputs_fingerprint(const Inputs *inputs);

// Refuses to write `path` if it is an input under any name. `role` is the key that named it.
bool inputs_check_distinct(const Inputs *inputs, const char *path, const char *role, Error *error);

// Always false. Says that `path` cannot be read, since an earlier job of the run failed to make it.
bool inputs_refuse_unmade(const char *path, Error *error);

// Refuses inputs that read from a file which an earlier job should have replaced. This finds the
// files that no job names: those behind hard links, external links and virtual datasets.
bool inputs_check_fresh(const Inputs *inputs, const Names *stale, Error *error);
