#include "io/write/chore.h"

#include "core/clock.h"

#include <string.h>

// False once the chore is to stop.
static bool sleep_until(Chore *chore, double time) {
    struct timespec deadline = clock_deadline(time);
    pthread_mutex_lock(&chore->lock);
    while (!chore->stopping && clock_seconds() < time)
        pthread_cond_clockwait(&chore->wake, &chore->lock, CLOCK_MONOTONIC, &deadline);
    bool goes_on = !chore->stopping;
    pthread_mutex_unlock(&chore->lock);
    return goes_on;
}

static void *repeat(void *argument) {
    Chore *chore = argument;
    double began = clock_seconds();
    while (sleep_until(chore, began + chore->period)) {
        began = clock_seconds();
        if (!chore->step(chore->context))
            break;
    }
    return NULL;
}

bool chore_start(Chore *chore, double period, bool (*step)(void *context), void *context,
                 Error *error) {
    *chore = (Chore){.lock = PTHREAD_MUTEX_INITIALIZER,
                     .wake = PTHREAD_COND_INITIALIZER,
                     .period = period,
                     .step = step,
                     .context = context};
    int code = pthread_create(&chore->thread, NULL, repeat, chore);
    chore->running = code == 0;
    return chore->running ||
           error_fail(error, "cannot start a thread: %s; lower run.threads", strerror(code));
}

void chore_stop(Chore *chore) {
    if (!chore->running)
        return;
    pthread_mutex_lock(&chore->lock);
    chore->stopping = true;
    pthread_cond_signal(&chore->wake);
    pthread_mutex_unlock(&chore->lock);
    pthread_join(chore->thread, NULL);
    chore->running = false;
}
