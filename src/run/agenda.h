// The outputs that a run is to make. Rank 0 reads the job files and matches their patterns, so all
// ranks have the same list whatever happens to the folders meanwhile.
#pragma once

#include "src/job/job.h"
#include "src/run/parcel.h"
#include "src/run/request.h"

typedef struct {
    const Job *job;
    const char *input;
} Item;

// Starts zeroed.
typedef struct {
    Job **jobs;
    int job_count;
    Item *items; // This shard's, in the order of the job files.
    int64_t item_count;
    bool is_batch; // A pattern or several job files: one bad input does not end the run.
    BackendChoice backend;
    Arena arena;
    Parcel inputs;
} Agenda;

// Collective. Free the agenda after a failure too.
bool agenda_make(const Request *request, const Ranks *ranks, Agenda *agenda, Error *error);
void agenda_free(Agenda *agenda);
