#pragma once

#include "src/job/job.h"
#include "src/job/tree.h"

// Refuses a use of a source that does not exist, a cycle of sources, and too many steps in all.
bool sources_check_uses(const Value *root, Error *error);

// Starts zeroed. The names belong to the job; free() the array.
typedef struct {
    DatasetName *name;
    size_t count, capacity;
} NamedFiles;

// Lists every `file` that a job reads: input.file first, then those of its operands and of the
// sources that it uses. All else is read from one of these, `take`'s `where` included.
bool sources_list_files(const Job *job, NamedFiles *files, Error *error);
