#include "kernels/cpu/queue.h"

#include "core/clock.h"
#include "core/memory.h"
#include "kernels/cpu/bricks.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { FILL_TASK_BYTES = 4 << 20, TASKS_PER_THREAD = 8 };

typedef enum { WORK_FILL, WORK_COPY, WORK_KERNEL } WorkKind;

typedef struct Work {
    struct Work *next;
    Queue *queue;
    WorkKind kind;
    int64_t tasks, unfinished;

    char *to; // A fill or a copy.
    const char *from;
    int byte;
    int64_t bytes, task_bytes;

    Kernel kernel;
    Bricks bricks;
} Work;

// The last task of one piece of work submits the next, so the queue runs on while nobody polls.
struct Queue {
    Pool *pool;
    const Loops *loops;
    TaskGroup group;
    pthread_mutex_t lock; // Of all below. A default mutex has no failures to check.
    Work *first, *last;   // The first is running.
    QueueTotals totals;
};

static bool work_run_part(const Work *work, int64_t index, Losses *losses, Error *error) {
    if (work->kind == WORK_KERNEL)
        return bricks_run(work->queue->loops, &work->kernel, &work->bricks,
                          work->bricks.count * index / work->tasks,
                          work->bricks.count * (index + 1) / work->tasks, losses, error);
    int64_t start = index * work->task_bytes;
    size_t bytes = (size_t)min_i64(work->task_bytes, work->bytes - start);
    if (work->kind == WORK_COPY)
        memcpy(work->to + start, work->from + start, bytes);
    else
        memset(work->to + start, work->byte, bytes);
    return true;
}

static void queue_drop_first(Queue *queue) {
    Work *work = queue->first;
    queue->first = work->next;
    free(work);
}

static bool work_task(const void *context, int64_t index, Error *error);

// Called with the lock held. What cannot start is dropped, with all that follows it.
static bool queue_start_first(Queue *queue, Error *error) {
    Work *work = queue->first;
    if (!work || pool_submit(queue->pool, &queue->group, work_task, (const void *)&work,
                             sizeof(Work *), work->tasks, error))
        return true;
    while (queue->first)
        queue_drop_first(queue);
    return false;
}

static void totals_add(QueueTotals *totals, const QueueTotals *more) {
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        totals->seconds[phase] += more->seconds[phase];
    totals->losses.saturated += more->losses.saturated;
    totals->losses.non_finite += more->losses.non_finite;
}

static bool work_task(const void *context, int64_t index, Error *error) {
    Work *work = *(Work *const *)context;
    Queue *queue = work->queue;
    QueueTotals part = {0};
    double began = clock_seconds();
    bool ok = work_run_part(work, index, &part.losses, error);
    part.seconds[work->kind == WORK_FILL ? PHASE_ZERO : PHASE_KERNEL] =
        (clock_seconds() - began) / pool_threads(queue->pool);

    pthread_mutex_lock(&queue->lock);
    totals_add(&queue->totals, &part);
    if (--work->unfinished == 0) {
        queue_drop_first(queue);
        ok = queue_start_first(queue, error) && ok;
    }
    pthread_mutex_unlock(&queue->lock);
    return ok;
}

static bool queue_append(Queue *queue, const Work *description, Error *error) {
    if (description->tasks == 0)
        return true;
    Work *work = memory_new(1, sizeof *work, error);
    if (!work)
        return false;
    *work = *description;
    work->queue = queue;
    work->unfinished = work->tasks;

    pthread_mutex_lock(&queue->lock);
    bool was_idle = !queue->first;
    *(was_idle ? &queue->first : &queue->last->next) = work;
    queue->last = work;
    bool ok = !was_idle || queue_start_first(queue, error);
    pthread_mutex_unlock(&queue->lock);
    return ok;
}

Queue *cpu_queue_open(Pool *pool, Error *error) {
    Queue *queue = memory_new(1, sizeof *queue, error);
    if (queue)
        *queue =
            (Queue){.pool = pool, .loops = variant_best().loops, .lock = PTHREAD_MUTEX_INITIALIZER};
    return queue;
}

bool cpu_queue_close(Queue *queue, Error *error) {
    if (!queue)
        return true;
    bool ok = pool_wait(queue->pool, &queue->group, error);
    free(queue);
    return ok;
}

bool cpu_queue_fill(Queue *queue, const Buffer *buffer, int byte, Error *error) {
    Work work = {.kind = WORK_FILL, .to = buffer->data, .byte = byte};
    work.bytes = cpu_buffer_bytes(buffer);
    work.task_bytes = FILL_TASK_BYTES;
    work.tasks = divide_up(work.bytes, work.task_bytes);
    return queue_append(queue, &work, error);
}

// One memcpy a thread, since the C library is at its best on long runs.
bool cpu_queue_copy(Queue *queue, const Buffer *to, const Buffer *from, Error *error) {
    Work work = {.kind = WORK_COPY, .to = to->data, .from = from->data};
    work.bytes = cpu_buffer_bytes(from);
    work.task_bytes = round_up(work.bytes / pool_threads(queue->pool) + 1, PITCH_UNIT);
    work.tasks = divide_up(work.bytes, work.task_bytes);
    return queue_append(queue, &work, error);
}

bool cpu_queue_launch(Queue *queue, const Kernel *kernel, Error *error) {
    if (box_voxels(&kernel->target.box) == 0)
        return true;
    Work work = {.kind = WORK_KERNEL, .kernel = *kernel, .bricks = bricks_plan(kernel)};
    work.tasks = min_i64(work.bricks.count, (int64_t)TASKS_PER_THREAD * pool_threads(queue->pool));
    return queue_append(queue, &work, error);
}

bool cpu_queue_poll(Queue *queue, bool wait, bool *idle, QueueTotals *totals, Error *error) {
    *idle = wait || pool_finished(queue->pool, &queue->group);
    if (!*idle)
        return true;
    bool ok = pool_wait(queue->pool, &queue->group, error);
    totals_add(totals, &queue->totals);
    queue->totals = (QueueTotals){0};
    return ok;
}
