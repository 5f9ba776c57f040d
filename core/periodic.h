// A thread that repeats one step at intervals, for work that mostly waits on the file system, such
// as syncing a journal. Such work would hold up a worker of the pool. The main thread starts and
// stops it.
#pragma once

#include "core/error.h"

#include <pthread.h>

// Starts zeroed.
typedef struct {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool running, stopping;
    double period;
    bool (*step)(void *context);
    void *context;
} PeriodicThread;

// Calls `step` every `period` seconds, until it returns false or the thread is stopped.
bool periodic_start(PeriodicThread *periodic, double period, bool (*step)(void *context),
                    void *context, Error *error);

// Waits for a step in progress. Accepts a thread that is not running.
void periodic_stop(PeriodicThread *periodic);
