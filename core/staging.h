// Staging memory holds chunks while they are decoded or encoded. This module keeps its total within
// the share of the host budget that the plan gives it. The main thread takes a buffer for each task
// that it submits, and waits if too much is in use; the task gives the buffer back when it is done.
#pragma once

#include "core/error.h"

#include <pthread.h>
#include <stdint.h>

// Asks the program to give freed buffers of FRUGAL_HEAP_BYTES or more back to the system at once,
// or to keep them for reuse again. That is a setting of the whole process, so it is the program's.
enum { FRUGAL_HEAP_BYTES = 192 << 10 };
typedef void FrugalHeap(bool is_wanted);

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    int64_t limit, held;
    int64_t unhanded; // See staging_set_unhanded(). Only the main thread uses it.
    // A compression library allocates on whichever thread runs it, and the heap keeps what is freed
    // for that thread. So where the limit has no room for a coder on each of the `threads`, the
    // heap is made frugal until the next limit is set. Only the main thread uses these three.
    int threads;
    FrugalHeap *frugal_heap; // May be NULL.
    bool heap_is_frugal;
} Staging;

#define STAGING_INITIALIZER                                                                        \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .returned = PTHREAD_COND_INITIALIZER }

void staging_set_limit(Staging *staging, int64_t limit);

// Allocates a buffer, once it fits within the limit or no other is held. Only running tasks can end
// that wait. So a task must not call this, and a caller must hand each buffer to a task before it
// takes another.
void *staging_take(Staging *staging, int64_t bytes, Error *error);

// A caller that must take further buffers before it can hand one to a task says how large that one
// is, so that it is not waited for. It sets 0 again afterwards.
static inline void staging_set_unhanded(Staging *staging, int64_t bytes) {
    staging->unhanded = bytes;
}

// As staging_take(), but it also sets aside `coder_bytes` for what a compression library will
// allocate for itself while the task runs. Give back the sum of the two sizes.
void *staging_take_for_coder(Staging *staging, int64_t bytes, int64_t coder_bytes, Error *error);

// Frees a buffer, and wakes a caller that waits for room. Any thread may call this.
void staging_give(Staging *staging, void *buffer, int64_t bytes);
