// The outputs that a run is to make. Rank 0 reads the job files and matches their patterns, so all
// ranks have the same list whatever happens to the folders meanwhile.
#pragma once

#include "parallel/message.h"
#include "src/batch/file_use.h"
#include "src/batch/request.h"

// One output of this shard.
typedef struct {
    const Job *job;
    const char *input, *output;
    int64_t product; // Its number in the file_use.
} WorkItem;

// Starts zeroed.
typedef struct {
    Job **jobs;
    int job_count;
    WorkItem *items; // This shard's, in the order of the job files.
    int64_t item_count;
    bool is_batch; // A pattern or several job files: one bad input does not end the run.
    BackendChoice backend;
    FileUse file_use; // Only rank 0 has it.
    Arena arena;
    Message packed; // The items as they were sent, which their names point into.
} WorkList;

// Collective. Free the work_list after a failure too.
bool work_list_make(const Request *request, const Ranks *ranks, WorkList *work_list, Error *error);
void work_list_free(WorkList *work_list);
