// Progress of a long run on standard error: a bar on a terminal, occasional lines in a log.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *label;
    double began, shown_at;
    double first_share; // Done by earlier runs, so it says nothing about the rate.
    bool on_terminal, bar_is_drawn;
} Progress;

Progress progress_begin(const char *label, double share_done);

// Cheap enough to call often. A short run shows nothing.
void progress_update(Progress *progress, double share_done);

// Clears the bar.
void progress_end(Progress *progress);
