#include "src/execute/stop.h"

#include "core/clock.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

enum { REASON_TIME_LIMIT = 1000 };

static atomic_int caught_signal;
static double deadline = INFINITY;

static void note_signal(int number) {
    caught_signal = number;
}

bool stop_listen(Error *error) {
    const int signals[] = {SIGUSR1, SIGTERM, SIGINT};
    const struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (int i = 0; i < COUNT_OF(signals); i++)
        if (sigaction(signals[i], &action, NULL) != 0)
            return error_fail(error, "cannot catch signal %d: %s", signals[i], strerror(errno));
    return true;
}

void stop_set_deadline(double seconds) {
    deadline = seconds;
}

int64_t stop_reason(void) {
    if (caught_signal)
        return caught_signal;
    return clock_seconds() >= deadline ? REASON_TIME_LIMIT : 0;
}

bool stop_error(int64_t reason, Error *error) {
    const char *cause = reason == SIGUSR1   ? "SIGUSR1"
                        : reason == SIGTERM ? "SIGTERM"
                        : reason == SIGINT  ? "SIGINT"
                                            : "the time limit";
    error_set(error, STATUS_STOPPED, "stopped by %s; run the same command again to continue",
              cause);
    return false;
}
