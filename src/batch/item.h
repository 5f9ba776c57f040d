// Makes one item of the work list, or passes over it. src/execute/output.h does the making. This
// adds what only a run of many outputs knows: --skip-existing, inputs that earlier jobs failed to
// make, and the receipts by which a stopped batch is continued. batch.c calls it, on the main
// thread of all ranks together or of one alone.
#pragma once

#include "src/batch/work_list.h"
#include "src/execute/output.h"

// The caller sets the first group of members, and leaves the rest zero.
typedef struct {
    const WorkItem *item;
    const Request *request;
    bool in_batch;
    bool jobs_follow;    // Its job file is not the run's last.
    const char *missing; // A file that it reads and that an earlier job failed to make, or NULL.
    const Names *stale;  // Older files that earlier jobs of the run failed to replace.

    Job *job; // The item's job with its input filled in, or NULL if even that failed.
    Output output;
    bool is_made; // The file is whole, by this run or an interrupted one. Its preview may not be.
    double began;
} ItemRun;

// All three are collective over `ranks`. Close the item after a failure too. Afterwards
// `output.figures` says what became of it.
bool item_open(ItemRun *run, Context *context, const Ranks *ranks, Error *error);
bool item_make(ItemRun *run, Error *error);
void item_close(ItemRun *run);
