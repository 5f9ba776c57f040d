#include "core/pool.h"

#include "core/clock.h"
#include "core/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// One call of pool_submit().
typedef struct Submission {
    struct Submission *next;
    TaskGroup *group;
    Task task;
    int64_t count, started, finished;
    max_align_t context[];
} Submission;

// This many requests of a few MiB each keep a disk busy.
enum { LANE_THREADS = 4 };

// The mutex and conditions have default attributes, with which calls on them cannot fail.
//
// A lane is a pool with its own queue and threads. A group may have tasks in several, so a lane
// uses the lock of the pool that it belongs to, its home, and announces finished groups there.
struct Pool {
    Pool *home; // Itself, unless it is a lane.
    Pool *lanes[LANE_COUNT];
    pthread_mutex_t lock;
    pthread_cond_t work_arrived, group_finished;
    Submission *first, *last; // The queue of those that have tasks yet to start.
    bool stopping, has_unseen_finish;
    int threads;
    pthread_t workers[];
};

// This and the next two are called with the lock held.
static void wake_workers(Pool *pool, int64_t tasks) {
    for (int64_t i = 0; i < tasks && i < pool->threads; i++)
        pthread_cond_signal(&pool->work_arrived);
}

// A sequel goes first, since what it needs is still in the processor's cache, and holds memory.
static void queue_sequel(Pool *pool, const TaskGroup *first) {
    Submission *sequel = first->sequel;
    TaskGroup *group = sequel->group;
    if (first->error.status != STATUS_DONE && group->error.status == STATUS_DONE)
        group->error = first->error;
    group->seconds += first->seconds;
    group->bytes += first->bytes;
    chunk_count_add(&group->coded, first->coded);
    sequel->next = pool->first;
    if (!pool->first)
        pool->last = sequel;
    pool->first = sequel;
    wake_workers(pool, sequel->count);
}

static void finish_task(Pool *pool, Submission *submission, const Error *error, double seconds) {
    TaskGroup *group = submission->group;
    if (error->status != STATUS_DONE && group->error.status == STATUS_DONE)
        group->error = *error;
    group->seconds += seconds / pool->threads;
    if (++submission->finished == submission->count)
        free(submission);
    if (--group->pending == 0 && group->sequel) {
        queue_sequel(pool->home, group);
    } else if (group->pending == 0) {
        pool->home->has_unseen_finish = true;
        pthread_cond_broadcast(&pool->home->group_finished);
    }
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): a submission leaves the queue before it is freed.
// Called with the lock held, which it drops while the task runs.
static void run_next_task(Pool *pool) {
    Submission *submission = pool->first;
    int64_t index = submission->started++;
    if (submission->started == submission->count)
        pool->first = submission->next;
    pthread_mutex_unlock(&pool->home->lock);

    Error error; // Clearing the whole message for every task would be wasted work.
    error.status = STATUS_DONE;
    double began = clock_seconds();
    if (!submission->task(submission->context, index, &error))
        error_set(&error, STATUS_FAILED, "a worker failed without a reason; please report this");
    double seconds = clock_seconds() - began;

    pthread_mutex_lock(&pool->home->lock);
    finish_task(pool, submission, &error, seconds);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

static void *work(void *argument) {
    Pool *pool = argument;
    pthread_mutex_lock(&pool->home->lock);
    while (pool->first || !pool->stopping) {
        if (pool->first)
            run_next_task(pool);
        else
            pthread_cond_wait(&pool->work_arrived, &pool->home->lock);
    }
    pthread_mutex_unlock(&pool->home->lock);
    return NULL;
}

static Pool *start_threads(Pool *home, int threads, Error *error) {
    Pool *pool = memory_new(1, sizeof *pool + (size_t)threads * sizeof(pthread_t), error);
    if (!pool)
        return NULL;
    *pool = (Pool){.home = home ? home : pool,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .work_arrived = PTHREAD_COND_INITIALIZER,
                   .group_finished = PTHREAD_COND_INITIALIZER};
    for (; pool->threads < threads; pool->threads++) {
        int code = pthread_create(&pool->workers[pool->threads], NULL, work, pool);
        if (code != 0) {
            error_set(error, STATUS_FAILED, "cannot start %d threads: %s; lower run.threads",
                      threads, strerror(code));
            pool_stop(pool);
            return NULL;
        }
    }
    return pool;
}

Pool *pool_start(int threads, Error *error) {
    return start_threads(NULL, threads, error);
}

Pool *pool_lane(Pool *pool, Lane lane, Error *error) {
    if (!pool->lanes[lane])
        pool->lanes[lane] = start_threads(pool, LANE_THREADS, error);
    return pool->lanes[lane];
}

void pool_stop(Pool *pool) {
    if (!pool)
        return;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        pool_stop(pool->lanes[lane]);
    pthread_mutex_lock(&pool->home->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work_arrived);
    pthread_mutex_unlock(&pool->home->lock);
    for (int i = 0; i < pool->threads; i++)
        pthread_join(pool->workers[i], NULL);
    free(pool);
}

int pool_threads(const Pool *pool) {
    return pool->threads;
}

bool pool_confine(const Pool *pool, const cpu_set_t *cores, cpu_set_t *granted) {
    for (int i = 0; i < pool->threads; i++)
        if (pthread_setaffinity_np(pool->workers[i], sizeof *cores, cores) != 0)
            return false;
    return pthread_getaffinity_np(pool->workers[0], sizeof *granted, granted) == 0;
}

static Submission *submission_new(TaskGroup *group, Task task, const void *context,
                                  size_t context_size, int64_t count, Error *error) {
    Submission *submission = memory_new(1, sizeof *submission + context_size, error);
    if (!submission)
        return NULL;
    *submission = (Submission){.group = group, .task = task, .count = count};
    memcpy(submission->context, context, context_size);
    return submission;
}

bool pool_submit(Pool *pool, TaskGroup *group, Task task, const void *context, size_t context_size,
                 int64_t count, Error *error) {
    if (count == 0)
        return true;
    Submission *submission = submission_new(group, task, context, context_size, count, error);
    if (!submission)
        return false;
    pthread_mutex_lock(&pool->home->lock);
    group->pending += count;
    if (pool->first)
        pool->last->next = submission;
    else
        pool->first = submission;
    pool->last = submission;
    wake_workers(pool, count);
    pthread_mutex_unlock(&pool->home->lock);
    return true;
}

bool pool_submit_after(Pool *pool, TaskGroup *first, TaskGroup *group, Task task,
                       const void *context, size_t context_size, int64_t count, Error *error) {
    Submission *submission = submission_new(group, task, context, context_size, count, error);
    if (!submission)
        return false;
    pthread_mutex_lock(&pool->lock);
    group->pending += count;
    first->sequel = submission;
    if (first->pending == 0)
        queue_sequel(pool, first);
    pthread_mutex_unlock(&pool->lock);
    return true;
}

void pool_account(Pool *pool, TaskGroup *group, int64_t bytes, double seconds) {
    pthread_mutex_lock(&pool->lock);
    group->bytes += bytes;
    group->seconds += seconds;
    pthread_mutex_unlock(&pool->lock);
}

void pool_count_chunks(Pool *pool, TaskGroup *group, ChunkCount coded) {
    pthread_mutex_lock(&pool->lock);
    chunk_count_add(&group->coded, coded);
    pthread_mutex_unlock(&pool->lock);
}

bool pool_finished(Pool *pool, const TaskGroup *group) {
    pthread_mutex_lock(&pool->lock);
    bool finished = group->pending == 0;
    pthread_mutex_unlock(&pool->lock);
    return finished;
}

bool pool_wait(Pool *pool, const TaskGroup *group, Error *error) {
    pthread_mutex_lock(&pool->lock);
    while (group->pending > 0)
        pthread_cond_wait(&pool->group_finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    if (group->error.status == STATUS_DONE)
        return true;
    if (error->status == STATUS_DONE)
        *error = group->error;
    return false;
}

void pool_await_news(Pool *pool, double seconds) {
    struct timespec deadline = clock_deadline(clock_seconds() + seconds);
    pthread_mutex_lock(&pool->lock);
    if (!pool->has_unseen_finish)
        pthread_cond_clockwait(&pool->group_finished, &pool->lock, CLOCK_MONOTONIC, &deadline);
    pool->has_unseen_finish = false;
    pthread_mutex_unlock(&pool->lock);
}
