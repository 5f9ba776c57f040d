// The worker pool. Tasks start in the order given and never wait on each other.
#pragma once

#include "core/error.h"

#include <stddef.h>
#include <stdint.h>

BEGIN_C_LINKAGE

typedef struct Pool Pool;

// Tasks that are awaited together. Starts zeroed; read it only while pool_finished() holds.
typedef struct {
    int64_t pending;
    Error error;    // The first failure. Later tasks still run, so that each frees what it holds.
    double seconds; // Task time over the number of workers: the pool's busy seconds.
    int64_t bytes;  // Stored bytes moved.
} TaskGroup;

typedef bool (*Task)(const void *context, int64_t index, Error *error);

Pool *pool_start(int threads, Error *error);
// Finishes all tasks first. Accepts NULL.
void pool_stop(Pool *pool);
int pool_threads(const Pool *pool);

// Runs `task` for each index below `count`, on a copy of the context. Any thread may call it.
bool pool_submit(Pool *pool, TaskGroup *group, Task task, const void *context, size_t context_size,
                 int64_t count, Error *error);

// Adds stored bytes, and seconds spent outside the pool, to a group. Any thread may call it.
void pool_account(Pool *pool, TaskGroup *group, int64_t bytes, double seconds);

bool pool_finished(Pool *pool, const TaskGroup *group);

// Blocks until the group has finished, and passes on its error.
bool pool_wait(Pool *pool, const TaskGroup *group, Error *error);

// Sleeps for at most `seconds`, or until any group has finished since the last call.
void pool_await_news(Pool *pool, double seconds);

END_C_LINKAGE
