// Lists the files that a job reads, without opening any. A batch uses the list to see that no job
// overwrites what another still needs. It is pure, and for any thread.
#pragma once

#include "src/job/job.h"

// Starts zeroed. The names belong to the job; free() the array.
typedef struct {
    DatasetName *name;
    size_t count, capacity;
} NamedFiles;

// Lists every `file` that a job reads: input.file first, then those of its operands and of the
// sources that it uses. All else is read from one of these, `take`'s `where` included.
bool sources_list_files(const Job *job, NamedFiles *files, Error *error);
