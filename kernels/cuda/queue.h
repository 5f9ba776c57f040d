// A Queue is one CUDA stream. These are the entries of Backend under the same names.
#pragma once

#include "kernels/backend.h"

Queue *cuda_queue_open(Pool *pool, Error *error);
bool cuda_queue_close(Queue *queue, Error *error);
bool cuda_fill(Queue *queue, const Buffer *buffer, int byte, Error *error);
bool cuda_upload(Queue *queue, const Buffer *to, const View *from, Error *error);
bool cuda_download(Queue *queue, const View *to, const Buffer *from, Error *error);
bool cuda_copy(Queue *queue, const Buffer *to, const Buffer *from, Error *error);
bool cuda_launch(Queue *queue, const Kernel *kernel, Error *error);
bool cuda_poll(Queue *queue, bool wait, bool *idle, QueueTotals *totals, Error *error);
