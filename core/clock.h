#pragma once

#include <time.h>

// Seconds on a clock that never steps back.
static inline double clock_seconds(void) {
    struct timespec now = {0, 0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now); // Cannot fail for this clock.
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
