// The outputs that a run is to make. Rank 0 reads the job files and matches their patterns, so all
// ranks have the same list whatever happens to the folders meanwhile.
#pragma once

#include "src/run/footprint.h"
#include "src/run/parcel.h"
#include "src/run/request.h"

// One output of this shard.
typedef struct {
    const Job *job;
    const char *input, *output;
    int64_t product; // Its number in the footprint.
} Item;

// Starts zeroed.
typedef struct {
    Job **jobs;
    int job_count;
    Item *items; // This shard's, in the order of the job files.
    int64_t item_count;
    bool is_batch; // A pattern or several job files: one bad input does not end the run.
    BackendChoice backend;
    Footprint footprint; // Only rank 0 has it.
    Arena arena;
    Parcel packed; // The items as they were sent, which their names point into.
} Agenda;

// Collective. Free the agenda after a failure too.
bool agenda_make(const Request *request, const Ranks *ranks, Agenda *agenda, Error *error);
void agenda_free(Agenda *agenda);
