#include "io/formats/hdf5/write/watchdog.h"

#include <math.h>
#include <stdlib.h>

// mpirun takes two seconds to end the other ranks.
static const double SECONDS_BETWEEN_RANKS = 3;

static bool end_process(void *last_words) {
    (void)error_print(last_words);
    _Exit(STATUS_FAILED);
}

void watchdog_start(Watchdog *watchdog, double seconds, int rank, const Error *last_words) {
    Error ignored = {0}; // Without a thread the call goes unwatched, and will most likely return.
    watchdog->last_words = *last_words;
    (void)periodic_start(&watchdog->periodic, seconds + SECONDS_BETWEEN_RANKS * log2(1 + rank),
                         end_process, &watchdog->last_words, &ignored);
}

void watchdog_stop(Watchdog *watchdog) {
    periodic_stop(&watchdog->periodic);
}
