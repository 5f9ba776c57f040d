// Opens the datasets that a job names, and builds the graph of its steps over them. It also answers
// questions about the files behind those datasets. A run and `volproc plan` call it on the main
// thread. Each rank opens the inputs for itself, so nothing here is collective, but a rank may
// wait for the first one's findings (io/array/findings.h).
#pragma once

#include "core/names.h"
#include "io/array/reader.h"
#include "src/steps/build.h"

typedef struct {
    Graph graph; // With input.each, it is the first of a list, with one for each dataset.
    Arena arena; // For the names of those datasets.
    ReadContext *reading;
    Reader **readers; // One for each dataset of each graph that is not made of a by-product.
    size_t reader_count, reader_capacity;
    size_t first_reader; // Of the graph that is being built.
    Warnings *warnings;
} Inputs;

// The job must come from job_for_input(). Close the inputs after a failure too.
bool inputs_open(ReadContext *reading, const Job *job, Inputs *inputs, Warnings *warnings,
                 Error *error);
void inputs_close(Inputs *inputs);

// Changes when any input does. A partial output stores it, and is continued only if it still
// matches.
uint64_t inputs_fingerprint(const Inputs *inputs);

// Refuses to write `path` if it is an input under any name. The message calls the path by its
// `role`, such as "output.file".
bool inputs_check_distinct(const Inputs *inputs, const char *path, const char *role, Error *error);

// Sets the error to say that an earlier job of the run failed to make `path`, and returns false.
bool inputs_refuse_unmade(const char *path, Error *error);

// Refuses inputs that read from one of the `stale` files, which earlier jobs failed to replace. It
// finds them even where no job names them: behind hard links, external links and virtual datasets.
bool inputs_check_fresh(const Inputs *inputs, const Names *stale, Error *error);
