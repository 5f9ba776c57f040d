// Lists the datasets that a job reads, without opening any. A batch uses the list to see that no
// job overwrites what another still needs. It is pure, and for any thread.
#pragma once

#include "src/job/job.h"

// One dataset, or those of one pattern. Each file of a list gets an entry of its own.
typedef struct {
    const char *file, *dataset; // As in DatasetName.
    const char *neighbour;      // If not NULL, it is this other dataset of the same group.
    bool is_joined;
    bool is_operand; // An operand or a source names the file itself.
} NamedData;

// Starts zeroed. The names belong to the job; free() the array.
typedef struct {
    NamedData *name;
    size_t count, capacity;
} NamedFiles;

// Lists the input first, and then its operands, the sources that it uses, tables of positions, what
// `take` compares, and what the output copies.
bool sources_list_files(const Job *job, NamedFiles *files, Error *error);
