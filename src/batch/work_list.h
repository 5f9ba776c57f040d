// The list of the outputs that a run is to make. Rank 0 reads the job files and matches their
// patterns, and sends the result to the others, so all ranks have the same list whatever happens to
// the folders meanwhile. run.c makes it, on the main thread.
#pragma once

#include "io/array/read_context.h"
#include "parallel/message.h"
#include "src/batch/file_use.h"
#include "src/batch/request.h"

// One output that this shard is to make.
typedef struct {
    const Job *job;
    const char *input, *output;
    int64_t output_number; // Its index among the planned outputs of all shards.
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
    Message packed; // The items as rank 0 sent them. Their names point into it.
} WorkList;

// Collective. Free the work list after a failure too.
bool work_list_make(const Request *request, const Ranks *ranks, ReadContext *reading,
                    WorkList *work_list, Error *error);
void work_list_free(WorkList *work_list);
