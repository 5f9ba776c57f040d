#include "core/periodic.h"

#include "core/clock.h"

#include <string.h>

// Returns false, at once, if the thread is told to stop.
static bool sleep_until(PeriodicThread *periodic, double time) {
    struct timespec deadline = clock_deadline(time);
    pthread_mutex_lock(&periodic->lock);
    while (!periodic->stopping && clock_seconds() < time)
        pthread_cond_clockwait(&periodic->wake, &periodic->lock, CLOCK_MONOTONIC, &deadline);
    bool goes_on = !periodic->stopping;
    pthread_mutex_unlock(&periodic->lock);
    return goes_on;
}

static void *repeat(void *argument) {
    PeriodicThread *periodic = argument;
    double began = clock_seconds();
    while (sleep_until(periodic, began + periodic->period)) {
        began = clock_seconds();
        if (!periodic->step(periodic->context))
            break;
    }
    return NULL;
}

bool periodic_start(PeriodicThread *periodic, double period, bool (*step)(void *context),
                    void *context, Error *error) {
    *periodic = (PeriodicThread){.lock = PTHREAD_MUTEX_INITIALIZER,
                                 .wake = PTHREAD_COND_INITIALIZER,
                                 .period = period,
                                 .step = step,
                                 .context = context};
    int code = pthread_create(&periodic->thread, NULL, repeat, periodic);
    periodic->running = code == 0;
    return periodic->running ||
           error_fail(error, "cannot start a thread: %s; lower run.threads", strerror(code));
}

void periodic_stop(PeriodicThread *periodic) {
    if (!periodic->running)
        return;
    pthread_mutex_lock(&periodic->lock);
    periodic->stopping = true;
    pthread_cond_signal(&periodic->wake);
    pthread_mutex_unlock(&periodic->lock);
    pthread_join(periodic->thread, NULL);
    periodic->running = false;
}
