// The clock for timings and time-outs. Any thread may read it.
#pragma once

#include <time.h>

// Seconds on a clock that never steps back.
static inline double clock_seconds(void) {
    struct timespec now = {0, 0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now); // Cannot fail for this clock.
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// Turns a time from clock_seconds() into a deadline for pthread_cond_clockwait().
static inline struct timespec clock_deadline(double seconds) {
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}
