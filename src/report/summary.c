#include "src/report/summary.h"

#include <math.h>

PhaseSummary phase_summarise(const Report *report, Phase phase) {
    PhaseSummary summary = {0};
    for (int i = 0; i < report->rank_count; i++) {
        const RankRecord *rank = &report->ranks[i];
        double seconds = rank->seconds[phase];
        if (i == 0 || seconds < summary.min)
            summary.min = seconds;
        if (i == 0 || seconds > summary.max) {
            summary.max = seconds;
            summary.slowest_rank = rank->rank;
        }
        summary.mean += seconds / report->rank_count;
        summary.bytes += rank->bytes[phase];
    }
    double variance = 0;
    for (int i = 0; i < report->rank_count; i++)
        variance += pow(report->ranks[i].seconds[phase] - summary.mean, 2) / report->rank_count;
    summary.stddev = sqrt(variance);
    // Rounding must not put the mean of equal times outside them.
    summary.mean = fmin(fmax(summary.mean, summary.min), summary.max);
    return summary;
}

const char *output_status_name(OutputStatus status) {
    static const char *const names[] = {"done", "skipped", "stopped", "failed"};
    return names[status];
}
