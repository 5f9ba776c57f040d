// What became of each output, kept by the rank that led it and gathered for the report.
#pragma once

#include "src/run/output.h"

// Starts zeroed.
typedef struct {
    Parcel entries;
    Parcel ranks;
    OutputRecord *outputs; // On rank 0 once gathered, in the agenda's order.
    int64_t output_count;
    bool lacks_preview; // An output was made, but its preview failed.
} Ledger;

void ledger_add(Ledger *ledger, int64_t number, const Item *item, const Output *output,
                const Error *error);

// Collective. Rank 0 also gets every rank's record, and prints the warnings of the others.
bool ledger_gather(Ledger *ledger, Engine *engine, Error *error);

// On rank 0. It borrows from the ledger.
Report ledger_report(const Ledger *ledger, const Engine *engine, double wall_seconds);

void ledger_free(Ledger *ledger);
