// The command line's side of the callbacks in core/callbacks.h: it prints messages and progress on
// standard error, stops a run on a signal or at a time limit, and ends the process when the ranks
// cannot go on. Every command uses it, on the main thread.
#pragma once

#include "core/callbacks.h"
#include "src/cli/progress.h"

// Starts zeroed.
typedef struct {
    bool is_quiet; // Hints and progress are not shown.
    bool has_deadline;
    double deadline; // On clock_seconds().
    Progress progress;
} Console;

// The callbacks borrow the console.
Callbacks console_callbacks(Console *console);

// From here on SIGUSR1, SIGTERM and SIGINT ask a run to stop, and do not end the process.
bool console_catch_signals(Error *error);

// For the commands that run no job, and only have warnings to print.
extern const Callbacks CONSOLE_LOG;

// Writes the message to standard error and returns the exit status.
int error_print(const Error *error);
