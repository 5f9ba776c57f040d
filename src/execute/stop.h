// Requests to stop in order: a signal, or the time limit.
#pragma once

#include "core/error.h"

#include <stdint.h>

// Catches SIGUSR1, SIGTERM and SIGINT from now on.
bool stop_listen(Error *error);

// A time on clock_seconds().
void stop_set_deadline(double seconds);

// Why this rank should stop: zero, a signal's number, or a value above those for the time limit.
int64_t stop_reason(void);

// Sets the error that ends a stopped run, and is false.
bool stop_error(int64_t reason, Error *error);
