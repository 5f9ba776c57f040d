// What became of each output of a run. The rank that leads an output enters it here, and at the end
// rank 0 gathers all entries into the report. It is for the main thread.
#pragma once

#include "src/batch/item.h"

// Starts zeroed.
typedef struct {
    // These are set on rank 0 only. A run that was refused has no report.
    bool has_report;
    bool was_cut_short;  // A failure ended the run, so the report covers only part of it.
    bool keeps_receipts; // The same command must be run again, not one with --skip-existing.
    Report report;       // It points into the members below.

    bool skips_existing; // The command has --skip-existing already.
    Message entries;
    Message ranks;
    OutputRecord *outputs; // In the work list's order.
    int64_t output_count;
    bool lacks_preview; // An output was made, but its preview failed.
} Results;

// `number` is the item's place in the work list.
void results_add(Results *results, int64_t number, const ItemRun *run, const Error *error);

// Collective. Makes the report on rank 0, with the time since the run began.
bool results_gather(Results *results, const Context *context, Error *error);

int64_t results_count_failures(const Results *results);

// Fails if any output did, and says how to go on.
bool results_check(const Results *results, Error *error);

void results_free(Results *results);
