#include "io/formats/hdf5/write/watchdog.h"

#include <math.h>

// Once one rank has ended, mpirun takes two seconds to end the others.
static const double SECONDS_BETWEEN_RANKS = 3;

static bool end_job(void *context) {
    const Watchdog *watchdog = context;
    ranks_fatal(watchdog->ranks, &watchdog->error);
}

void watchdog_start(Watchdog *watchdog, double seconds, const Ranks *ranks, const Error *error) {
    Error ignored = {0}; // Without a thread the call goes unwatched, and will most likely return.
    watchdog->ranks = ranks;
    watchdog->error = *error;
    (void)periodic_start(&watchdog->thread, seconds + SECONDS_BETWEEN_RANKS * log2(1 + ranks->rank),
                         end_job, watchdog, &ignored);
}

void watchdog_stop(Watchdog *watchdog) {
    periodic_stop(&watchdog->thread);
}
