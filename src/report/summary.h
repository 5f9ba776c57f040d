// Derives the figures and words that the report's JSON and its table have in common, so that the
// two always agree. These are pure functions, which rank 0 calls.
#pragma once

#include "src/report/records.h"

// One phase's busy seconds over the ranks.
typedef struct {
    double min, mean, max, stddev;
    int slowest_rank;
    int64_t bytes; // Of all ranks together.
} PhaseSummary;

PhaseSummary phase_summarise(const Report *report, Phase phase);

const char *output_status_name(OutputStatus status);
