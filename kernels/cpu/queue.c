#include "kernels/cpu/queue.h"

#include "core/clock.h"
#include "core/memory.h"
#include "kernels/cpu/bricks.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { FILL_TASK_BYTES = 4 << 20, TASKS_PER_THREAD = 8 };

typedef enum { ENTRY_FILL, ENTRY_COPY, ENTRY_KERNEL } QueueEntryKind;

// One fill, copy or kernel, from when it is queued until its last task has finished.
typedef struct QueueEntry {
    struct QueueEntry *next;
    Queue *queue;
    QueueEntryKind kind;
    int64_t tasks, unfinished;

    char *to; // These are for a fill or a copy.
    const char *from;
    int byte;
    int64_t bytes, task_bytes;

    Kernel kernel;
    Bricks bricks;
} QueueEntry;

// The last task of each entry submits the next entry, so the queue goes on without being polled.
struct Queue {
    Pool *pool;
    const Loops *loops;
    TaskGroup group;
    pthread_mutex_t lock;     // Guards all below. Locking a default mutex cannot fail.
    QueueEntry *first, *last; // The first is running.
    QueueTotals totals;
};

static bool entry_run_part(const QueueEntry *entry, int64_t index, Losses *losses, Error *error) {
    if (entry->kind == ENTRY_KERNEL)
        return bricks_run(entry->queue->loops, &entry->kernel, &entry->bricks,
                          entry->bricks.count * index / entry->tasks,
                          entry->bricks.count * (index + 1) / entry->tasks, losses, error);
    int64_t start = index * entry->task_bytes;
    size_t bytes = (size_t)min_i64(entry->task_bytes, entry->bytes - start);
    if (entry->kind == ENTRY_COPY)
        memcpy(entry->to + start, entry->from + start, bytes);
    else
        memset(entry->to + start, entry->byte, bytes);
    return true;
}

static void queue_drop_first(Queue *queue) {
    QueueEntry *entry = queue->first;
    queue->first = entry->next;
    free(entry);
}

static bool entry_task(const void *context, int64_t index, Error *error);

// The caller holds the lock. An entry that cannot start is dropped, with all that follow it.
static bool queue_start_first(Queue *queue, Error *error) {
    QueueEntry *entry = queue->first;
    if (!entry || pool_submit(queue->pool, &queue->group, entry_task, (const void *)&entry,
                              sizeof(QueueEntry *), entry->tasks, error))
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

static bool entry_task(const void *context, int64_t index, Error *error) {
    QueueEntry *entry = *(QueueEntry *const *)context;
    Queue *queue = entry->queue;
    QueueTotals part = {0};
    double began = clock_seconds();
    bool ok = entry_run_part(entry, index, &part.losses, error);
    part.seconds[entry->kind == ENTRY_FILL ? PHASE_ZERO : PHASE_KERNEL] =
        (clock_seconds() - began) / pool_threads(queue->pool);

    pthread_mutex_lock(&queue->lock);
    totals_add(&queue->totals, &part);
    if (--entry->unfinished == 0) {
        queue_drop_first(queue);
        ok = queue_start_first(queue, error) && ok;
    }
    pthread_mutex_unlock(&queue->lock);
    return ok;
}

static bool queue_append(Queue *queue, const QueueEntry *description, Error *error) {
    if (description->tasks == 0)
        return true;
    QueueEntry *entry = memory_new(1, sizeof *entry, error);
    if (!entry)
        return false;
    *entry = *description;
    entry->queue = queue;
    entry->unfinished = entry->tasks;

    pthread_mutex_lock(&queue->lock);
    bool was_idle = !queue->first;
    *(was_idle ? &queue->first : &queue->last->next) = entry;
    queue->last = entry;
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
    QueueEntry entry = {.kind = ENTRY_FILL, .to = buffer->data, .byte = byte};
    entry.bytes = cpu_buffer_bytes(buffer);
    entry.task_bytes = FILL_TASK_BYTES;
    entry.tasks = divide_up(entry.bytes, entry.task_bytes);
    return queue_append(queue, &entry, error);
}

// Each thread makes a single memcpy(), since the C library is fastest on long runs.
bool cpu_queue_copy(Queue *queue, const Buffer *to, const Buffer *from, Error *error) {
    QueueEntry entry = {.kind = ENTRY_COPY, .to = to->data, .from = from->data};
    entry.bytes = cpu_buffer_bytes(from);
    entry.task_bytes = round_up(entry.bytes / pool_threads(queue->pool) + 1, PITCH_UNIT);
    entry.tasks = divide_up(entry.bytes, entry.task_bytes);
    return queue_append(queue, &entry, error);
}

bool cpu_queue_launch(Queue *queue, const Kernel *kernel, Error *error) {
    if (box_voxels(&kernel->target.box) == 0)
        return true;
    QueueEntry entry = {.kind = ENTRY_KERNEL, .kernel = *kernel, .bricks = bricks_plan(kernel)};
    entry.tasks =
        min_i64(entry.bricks.count, (int64_t)TASKS_PER_THREAD * pool_threads(queue->pool));
    return queue_append(queue, &entry, error);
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

bool cpu_queue_wait(Queue *queue, Error *error) {
    return pool_wait(queue->pool, &queue->group, error);
}
