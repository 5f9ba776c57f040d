// What the table and the JSON both derive from a report.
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
