// The CPU back end's queue. It runs kernels, fills and copies in order, and cuts each into tasks
// for the thread pool. These functions are the entries of Backend with the same names, and the main
// thread calls them.
#pragma once

#include "kernels/backend.h"

Queue *cpu_queue_open(Pool *pool, Error *error);
bool cpu_queue_close(Queue *queue, Error *error);
bool cpu_queue_fill(Queue *queue, const Buffer *buffer, int byte, Error *error);
bool cpu_queue_copy(Queue *queue, const Buffer *to, const Buffer *from, Error *error);
bool cpu_queue_launch(Queue *queue, const Kernel *kernel, Error *error);
bool cpu_queue_poll(Queue *queue, bool wait, bool *idle, QueueTotals *totals, Error *error);

static inline int64_t cpu_buffer_bytes(const Buffer *buffer) {
    return buffer->pitch * buffer->layout.rows * buffer->layout.slices;
}

// Waits for all work so far, and leaves its totals for the next poll.
bool cpu_queue_wait(Queue *queue, Error *error);
