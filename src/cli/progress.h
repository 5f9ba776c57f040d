// Shows the progress of a long run: a bar on a terminal, or else occasional lines on standard
// error. console.c calls it for the `progress` callback, on the main thread of rank 0.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *label;
    double began, shown_at;
    double first_share;  // Done by earlier runs, so it says nothing about the rate.
    bool knows_terminal; // The terminal is looked for only once there is something to show.
    int terminal;        // A descriptor of its own, or -1.
} Progress;

Progress progress_begin(const char *label, double share_done);

// Cheap enough to call often. A short run shows nothing.
void progress_update(Progress *progress, double share_done);

// Clears the bar.
void progress_end(Progress *progress);
