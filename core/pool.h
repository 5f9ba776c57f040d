// A rank's worker threads, which read, decode, encode, write and run the CPU's kernels.
//
// The main thread submits tasks in groups, and later asks whether a group has finished. Tasks start
// in the order in which they were queued. A task must never wait for another, since there may be
// only one worker, and must not call MPI, HDF5 or CUDA.
#pragma once

#include "core/codec_site.h"
#include "core/error.h"

#include <sched.h>
#include <stddef.h>
#include <stdint.h>

BEGIN_C_LINKAGE

typedef struct Pool Pool;

// Tasks that are awaited together. It starts zeroed. Workers change it, so read it only once
// pool_finished() is true.
typedef struct {
    int64_t pending;
    Error error;      // The first failure. Later tasks still run, so that each frees what it holds.
    double seconds;   // The tasks' time, divided by the number of workers.
    int64_t bytes;    // Bytes moved to or from files.
    ChunkCount coded; // Chunks that the tasks have decoded or encoded.
    struct Submission *sequel; // See pool_submit_after().
} TaskGroup;

// Does piece number `index` of some work. A task that fails sets the error and returns false.
typedef bool (*Task)(const void *context, int64_t index, Error *error);

Pool *pool_start(int threads, Error *error);
// Finishes all tasks first. Accepts NULL.
void pool_stop(Pool *pool);
int pool_threads(const Pool *pool);

// Tasks that only wait for a disk have a few threads of their own, a lane. They then keep no core
// from its work, and the disk always has reads and writes to do, however few the workers are.
typedef enum { LANE_DISK_READS, LANE_DISK_WRITES, LANE_COUNT } Lane;

// Gives a lane, which starts at the first call and stops with the pool. It is only for
// pool_submit(): its groups are awaited and accounted through `pool`. For the main thread.
Pool *pool_lane(Pool *pool, Lane lane, Error *error);

// Keeps the workers, and no other thread, on these cores. `granted` gets the cores that Linux
// allowed, which in a container may be fewer. False if it refused.
bool pool_confine(const Pool *pool, const cpu_set_t *cores, cpu_set_t *granted);

// Queues `task` once for each index below `count`. The context is copied, so it may be a local
// variable. Any thread may call this.
bool pool_submit(Pool *pool, TaskGroup *group, Task task, const void *context, size_t context_size,
                 int64_t count, Error *error);

// The same for one or more tasks that need the results of the group `first`, which must get no
// further tasks. They are queued ahead of all others once it has finished, even if it has failed.
// Its error and its figures then pass to `group`, and the tasks may free it.
bool pool_submit_after(Pool *pool, TaskGroup *first, TaskGroup *group, Task task,
                       const void *context, size_t context_size, int64_t count, Error *error);

// Adds to a group's figures, for the report: bytes moved to or from files, and seconds spent
// outside the pool. Any thread may call this.
void pool_account(Pool *pool, TaskGroup *group, int64_t bytes, double seconds);

// The same for chunks that a task has decoded or encoded.
void pool_count_chunks(Pool *pool, TaskGroup *group, ChunkCount coded);

bool pool_finished(Pool *pool, const TaskGroup *group);

// Blocks until the group has finished, and passes on its error.
bool pool_wait(Pool *pool, const TaskGroup *group, Error *error);

// Sleeps until some group finishes, but for at most `seconds`. It returns at once if one has
// finished since the last call.
void pool_await_news(Pool *pool, double seconds);

END_C_LINKAGE
