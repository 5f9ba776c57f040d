// When a write fails on one rank, parallel HDF5 skips collective calls there that the other ranks
// wait in for ever. Nothing brings them back, so this ends the process, and the launcher the rest.
#pragma once

#include "core/periodic.h"

typedef struct {
    PeriodicThread periodic;
    Error last_words;
} Watchdog;

// Unless it is stopped within `seconds`, prints the error and exits. Higher ranks wait longer, so
// that one speaks.
void watchdog_start(Watchdog *watchdog, double seconds, int rank, const Error *last_words);
void watchdog_stop(Watchdog *watchdog);
