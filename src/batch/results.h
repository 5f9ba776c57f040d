// What became of each output, kept by the rank that led it and gathered for the report.
#pragma once

#include "src/execute/output.h"

// Starts zeroed.
typedef struct {
    Message entries;
    Message ranks;
    OutputRecord *outputs; // On rank 0 once gathered, in the work_list's order.
    int64_t output_count;
    bool lacks_preview; // An output was made, but its preview failed.
} Results;

void results_add(Results *results, int64_t number, const Item *item, const Output *output,
                 const Error *error);

// Collective. Rank 0 also gets every rank's record, and prints the warnings of the others.
bool results_gather(Results *results, Engine *engine, Error *error);

// On rank 0. It borrows from the results.
Report results_report(const Results *results, const Engine *engine, double wall_seconds);

void results_free(Results *results);
