// The CUDA back end's queue, which is one CUDA stream, with events that time its work and counters
// for its losses. These functions are the entries of Backend with the same names, and the main
// thread calls them.
#pragma once

#include "kernels/backend.h"

Queue *cuda_queue_open(Pool *pool, Error *error);
Queue *cuda_queue_borrow(void *stream, Error *error);
void *cuda_stream_of(const Queue *queue);
bool cuda_queue_close(Queue *queue, Error *error);
bool cuda_fill(Queue *queue, const Buffer *buffer, int byte, Error *error);
bool cuda_upload(Queue *queue, const Buffer *to, const View *from, Error *error);
bool cuda_download(Queue *queue, const View *to, const Buffer *from, Error *error);
bool cuda_copy(Queue *queue, const Buffer *to, const Buffer *from, Error *error);
bool cuda_launch(Queue *queue, const Kernel *kernel, Error *error);
bool cuda_poll(Queue *queue, bool wait, bool *idle, QueueTotals *totals, Error *error);
bool cuda_decode(Queue *queue, const DeviceBatch *batch, Error *error);
bool cuda_encode(Queue *queue, const DeviceBatch *batch, Error *error);
bool cuda_count_digits(Queue *queue, const DigitCounting *counting, Error *error);
